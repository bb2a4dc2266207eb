#pragma once

#include <atomic>
#include <cstddef>

#include "odeon/fabric/detail/posix.hpp"

namespace odeon::fabric {

inline constexpr std::size_t cache_line = 64;

/// Orders this thread's earlier stores before its later loads.
inline void store_load_fence() noexcept {
#if defined(__x86_64__)
  // Several times cheaper than the `mfence` that clang picks.
  asm volatile("lock orl $0, -4(%%rsp)" ::: "memory", "cc");
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

using odeon::detail::system_failure;
using odeon::detail::unique_fd;

}  // namespace odeon::fabric
