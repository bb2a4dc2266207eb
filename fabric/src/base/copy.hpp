#pragma once

#ifdef __SSE2__
#include <emmintrin.h>
#endif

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

/// The same for bytes that the cache could not keep anyway. It does not first read what it
/// replaces, which makes it a third faster there.
inline void copy_past_cache(bytes from, std::byte* to) noexcept {
#ifdef __SSE2__
  constexpr std::size_t line = 64;
  const std::size_t head = std::min(from.size(), -reinterpret_cast<std::uintptr_t>(to) % line);
  to = copy_bytes(from.first(head), to);
  for (from = from.subspan(head); from.size() >= line; from = from.subspan(line), to += line)
    for (std::size_t at = 0; at < line; at += sizeof(__m128i))
      _mm_stream_si128(reinterpret_cast<__m128i*>(to + at),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(&from[at])));
  _mm_sfence();
#endif
  copy_bytes(from, to);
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
