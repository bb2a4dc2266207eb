#pragma once

#include <bit>
#include <cstdint>

#include "odeon/fabric/memory.hpp"
#include "transports/transport.hpp"

namespace odeon::fabric {

/// What `memory_key::route` holds. It only says which ways are worth trying: each checks for
/// itself.
struct key_route {
  static constexpr std::uint64_t largest_size = (std::uint64_t{1} << 62) - 1;

  static key_route of(const memory_key& key) noexcept {
    return std::bit_cast<key_route>(key.route);
  }

  endpoint_id owner = 0;
  std::uint64_t size : 62 = 0;
  std::uint64_t is_shared : 1 = 0;
  std::uint64_t is_on_nic : 1 = 0;
  /// Where another process finds shared pages, if `pid` is not 0.
  std::int32_t pid = 0;
  std::int32_t descriptor = 0;
};

}  // namespace odeon::fabric
