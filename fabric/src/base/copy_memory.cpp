#include "odeon/fabric/detail/base/copy_memory.hpp"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include <algorithm>

namespace odeon::detail {

[[gnu::noinline]] void copy_in_pieces(void* to, const void* from, std::size_t size) noexcept {
  for (std::size_t done = 0; done < size; done += longest_vector_copy) {
    std::size_t piece = std::min(size - done, longest_vector_copy);
    // For a size that it knows to be bounded, g++ would write a `rep movs` of its own.
    asm("" : "+r"(piece));
    std::memcpy(static_cast<std::byte*>(to) + done, static_cast<const std::byte*>(from) + done,
                piece);
  }
}

void copy_past_cache(void* to, const void* from, std::size_t size) noexcept {
  auto* const target = static_cast<std::byte*>(to);
  const auto* const source = static_cast<const std::byte*>(from);
  std::size_t done = 0;
#ifdef __SSE2__
  constexpr std::size_t line = 64;
  done = std::min(size, -reinterpret_cast<std::uintptr_t>(to) % line);
  std::memcpy(to, from, done);
  for (; size - done >= line; done += line)
    for (std::size_t at = done; at < done + line; at += sizeof(__m128i))
      _mm_stream_si128(reinterpret_cast<__m128i*>(target + at),
                       _mm_loadu_si128(reinterpret_cast<const __m128i*>(source + at)));
  _mm_sfence();
#endif
  copy_memory(target + done, source + done, size - done);
}

}  // namespace odeon::detail
