#pragma once

#include <malloc.h>

#include <cstddef>
#include <filesystem>

/// What this process holds.
namespace odeon::test {

/// Zero under a sanitizer, which has its own heap.
inline std::size_t heap_bytes() {
  const auto heap = ::mallinfo2();
  return heap.uordblks + heap.hblkhd;
}

inline std::ptrdiff_t open_descriptors() {
  return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {});
}

}  // namespace odeon::test
