#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace odeon::detail {

/// The most that glibc copies with vectors. Beyond it, it uses `rep movsb`.
inline constexpr std::size_t longest_vector_copy = 2048;

void copy_in_pieces(void* to, const void* from, std::size_t size) noexcept;

/// As `memcpy`. On AMD's Zen 3, `rep movsb` is 15 times slower if the target's place in its page is
/// 1 to 31 bytes after the source's. A header, or `malloc`'s own, often makes it so.
[[gnu::always_inline]] inline void copy_memory(void* to, const void* from,
                                               std::size_t size) noexcept {
  const auto distance =
      reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from);
  if (size > longest_vector_copy && (distance - 1) % 4096 < 31) [[unlikely]]
    return copy_in_pieces(to, from, size);
  std::memcpy(to, from, size);
}

/// The same for bytes that the cache could not keep anyway. It does not first read what it
/// replaces, which makes it a third faster there.
void copy_past_cache(void* to, const void* from, std::size_t size) noexcept;

/// As `copy_memory`, for `memmove`.
[[gnu::always_inline]] inline void move_memory(void* to, const void* from,
                                               std::size_t size) noexcept {
  const auto distance =
      reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from);
  if (size > longest_vector_copy && distance >= size && -distance >= size)
    return copy_memory(to, from, size);
  std::memmove(to, from, size);
}

}  // namespace odeon::detail
