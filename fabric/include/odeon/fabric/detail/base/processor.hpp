#pragma once

#include <atomic>
#include <cstddef>

namespace odeon::fabric {
inline constexpr std::size_t cache_line = 64;
}

namespace odeon::detail {

/// Tells the core that this thread is spinning.
inline void cpu_relax() noexcept {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Orders this thread's earlier stores before its later loads.
inline void store_load_fence() noexcept {
#if defined(__x86_64__)
  // Several times cheaper than the `mfence` that clang picks.
  asm volatile("lock orl $0, -4(%%rsp)" ::: "memory", "cc");
#else
  std::atomic_thread_fence(std::memory_order_seq_cst);
#endif
}

inline void prefetch_for_writing(const void* line) noexcept {
#if defined(__x86_64__)
  // Without -march, the builtin asks only to read.
  asm volatile("prefetchw %0" : : "m"(*static_cast<const char*>(line)));
#else
  __builtin_prefetch(line, 1);
#endif
}

}  // namespace odeon::detail
