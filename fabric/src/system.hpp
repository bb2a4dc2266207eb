#pragma once

#include <unistd.h>

#include <atomic>
#include <cerrno>
#include <cstddef>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "odeon/fabric/error.hpp"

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

/// Owns a file descriptor.
class unique_fd {
 public:
  unique_fd() noexcept = default;
  explicit unique_fd(int fd) noexcept : fd_{fd} {}
  unique_fd(unique_fd&& other) noexcept : fd_{std::exchange(other.fd_, -1)} {}
  unique_fd& operator=(unique_fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~unique_fd() {
    if (fd_ >= 0) ::close(fd_);
  }

  explicit operator bool() const noexcept { return fd_ >= 0; }
  [[nodiscard]] int get() const noexcept { return fd_; }

 private:
  int fd_ = -1;
};

/// The failure that `errno` describes.
inline error system_failure(std::string_view what) {
  const int code = errno;
  return {errc::unavailable, std::string{what} + ": " + std::generic_category().message(code) +
                                 (code == EMFILE ? " (see ulimit -n)" : "")};
}

}  // namespace odeon::fabric
