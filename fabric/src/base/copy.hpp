#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/detail/base/copy_memory.hpp"

namespace odeon::fabric {

/// Returns the end of the copy. libstdc++ 12 turns `std::ranges::copy` from a span into a plain
/// loop, which has half the speed of `memcpy`.
inline std::byte* copy_bytes(bytes from, std::byte* to) noexcept {
  if (!from.empty()) odeon::detail::copy_memory(to, from.data(), from.size());
  return to + from.size();
}

/// The same for a few words, where the call would cost more than the copy.
[[gnu::always_inline]] inline void copy_short(bytes from, std::byte* to) noexcept {
  const std::size_t size = from.size();
  const auto ends = [&](std::size_t width) {
    std::memcpy(to, from.data(), width);
    std::memcpy(to + size - width, from.data() + size - width, width);
  };
  if (size < 8 || size > 64) {
    copy_bytes(from, to);
  } else if (size <= 16) {
    ends(8);
  } else if (size <= 32) {
    ends(16);
  } else {
    ends(32);
  }
}

}  // namespace odeon::fabric
