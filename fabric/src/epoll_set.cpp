#include "epoll_set.hpp"

#include <poll.h>
#include <sys/syscall.h>

#include <algorithm>

namespace odeon::fabric {

result<epoll_set> epoll_set::open() {
  unique_fd fd{::epoll_create1(EPOLL_CLOEXEC)};
  if (!fd) return system_failure("epoll_create1");
  return epoll_set{std::move(fd)};
}

result<> epoll_set::add(int fd, std::uint64_t key) const {
  epoll_event interest{.events = EPOLLIN, .data = {.u64 = key}};
  if (::epoll_ctl(fd_.get(), EPOLL_CTL_ADD, fd, &interest) != 0) return system_failure("epoll_ctl");
  return {};
}

void epoll_set::remove(int fd) const noexcept {
  ::epoll_ctl(fd_.get(), EPOLL_CTL_DEL, fd, nullptr);
}

std::span<epoll_event> epoll_set::wait(std::span<epoll_event> events,
                                       duration timeout) const noexcept {
  const auto room = static_cast<int>(events.size());
  long count = 0;
  if (timeout <= duration::zero() || timeout == duration::max()) {
    count = ::epoll_wait(fd_.get(), events.data(), room, timeout == duration::max() ? -1 : 0);
  } else {
    const auto seconds = std::chrono::floor<std::chrono::seconds>(timeout);
    const timespec span{seconds.count(), std::chrono::nanoseconds{timeout - seconds}.count()};
    count = ::syscall(SYS_epoll_pwait2, fd_.get(), events.data(), room, &span, nullptr, 0);
    if (count < 0 && errno != EINTR) {
      // Before Linux 5.11, epoll itself counts only whole milliseconds.
      pollfd set{.fd = fd_.get(), .events = POLLIN, .revents = 0};
      ::ppoll(&set, 1, &span, nullptr);
      count = ::epoll_wait(fd_.get(), events.data(), room, 0);
    }
  }
  return events.first(static_cast<std::size_t>(std::max(count, 0L)));
}

}  // namespace odeon::fabric
