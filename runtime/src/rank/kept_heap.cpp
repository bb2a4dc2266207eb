#include "rank/kept_heap.hpp"

#include <malloc.h>

#include <cstdlib>
#include <string_view>

namespace odeon::detail {
namespace {

bool is_malloc_tuned() noexcept {
  const char* const tunables = std::getenv("GLIBC_TUNABLES");
  return std::getenv("MALLOC_MMAP_THRESHOLD_") != nullptr ||
         std::getenv("MALLOC_TRIM_THRESHOLD_") != nullptr ||
         (tunables != nullptr &&
          std::string_view{tunables}.find("glibc.malloc.") != std::string_view::npos);
}

}  // namespace

void keep_freed_blocks() noexcept {
  // A block of 64 MiB is below this, with its header.
  constexpr int smallest_mapped_block = 65 << 20;
  constexpr int most_before_glibc_2_35 = 32 << 20;
  // Room for an argument, its copy and a result of that size.
  constexpr int most_idle_bytes = 256 << 20;
  if (is_malloc_tuned()) return;
  if (::mallopt(M_MMAP_THRESHOLD, smallest_mapped_block) == 0)
    ::mallopt(M_MMAP_THRESHOLD, most_before_glibc_2_35);
  ::mallopt(M_TRIM_THRESHOLD, most_idle_bytes);
}

}  // namespace odeon::detail
