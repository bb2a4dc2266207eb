#pragma once

#include <sys/epoll.h>

#include <cstdint>
#include <span>

#include "base/system.hpp"
#include "odeon/fabric/result.hpp"

namespace odeon::fabric::shm {

/// A level-triggered set of descriptors. Any thread may call it.
class epoll_set {
 public:
  static result<epoll_set> open();

  [[nodiscard]] int descriptor() const noexcept { return fd_.get(); }

  /// Reports `key` while `fd` is readable or has hung up.
  result<> add(int fd, std::uint64_t key) const;

  /// Whether a member is also reported while it has room to write.
  void report_room(int fd, std::uint64_t key, bool is_wanted) const noexcept;

  /// Closing `fd` is not enough while a forked child holds a copy.
  void remove(int fd) const noexcept;

  /// The part of `events` that it filled. It never blocks.
  [[nodiscard]] std::span<epoll_event> look(std::span<epoll_event> events) const noexcept;

 private:
  explicit epoll_set(unique_fd fd) noexcept : fd_{std::move(fd)} {}

  unique_fd fd_;
};

}  // namespace odeon::fabric::shm
