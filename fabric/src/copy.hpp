#pragma once

#include <cstddef>
#include <cstring>

#include "odeon/fabric/buffer.hpp"

namespace odeon::fabric {

/// Returns the end of the copy. libstdc++ 12 turns `std::ranges::copy` from a span into a plain
/// loop, which has half the speed of `memcpy`.
inline std::byte* copy_bytes(bytes from, std::byte* to) noexcept {
  if (!from.empty()) std::memcpy(to, from.data(), from.size());
  return to + from.size();
}

}  // namespace odeon::fabric
