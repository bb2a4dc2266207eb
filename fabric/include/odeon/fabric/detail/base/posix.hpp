#pragma once

#include <unistd.h>

#include <cerrno>
#include <string>
#include <string_view>
#include <system_error>
#include <utility>

#include "odeon/fabric/error.hpp"

namespace odeon::detail {

/// Owns a file descriptor. A negative one is none.
class unique_fd {
 public:
  unique_fd() noexcept = default;
  explicit unique_fd(int fd) noexcept : fd_{fd} {}
  unique_fd(unique_fd&& other) noexcept : fd_{std::exchange(other.fd_, -1)} {}
  unique_fd& operator=(unique_fd other) noexcept {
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

/// "ACTION: what `errno` means".
inline error system_failure(std::string_view action, int code = errno) {
  return {errc::unavailable, std::string{action} + ": " + std::generic_category().message(code) +
                                 (code == EMFILE ? " (see ulimit -n)" : "")};
}

}  // namespace odeon::detail
