#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

namespace odeon::detail {

/// Writes where there is known to be room.
struct short_writer {
  static constexpr std::size_t largest_size = 10;

  void write(const void* source, std::size_t size) noexcept {
    std::memcpy(next, source, size);
    next += size;
  }

  /// Seven bits a byte, lowest first.
  void write_size(std::uint64_t size) noexcept {
    for (; size >= 0x80; size >>= 7) *next++ = static_cast<std::byte>(size | 0x80);
    *next++ = static_cast<std::byte>(size);
  }

  std::byte* next;
};

}  // namespace odeon::detail
