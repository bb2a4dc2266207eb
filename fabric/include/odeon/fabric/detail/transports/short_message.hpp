#pragma once

#include <array>
#include <cstddef>

#include "odeon/fabric/completion_queue.hpp"

namespace odeon::fabric::detail {

/// A message that took one cell of a shared ring.
struct short_message {
  [[nodiscard]] bytes view() const noexcept { return {data.data(), size}; }

  peer_id peer;
  std::size_t size;
  alignas(16) std::array<std::byte, 112> data;
};

}  // namespace odeon::fabric::detail
