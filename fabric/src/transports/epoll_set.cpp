#include "transports/epoll_set.hpp"

#include <algorithm>

namespace odeon::fabric::shm {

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

void epoll_set::report_room(int fd, std::uint64_t key, bool is_wanted) const noexcept {
  epoll_event interest{.events = EPOLLIN, .data = {.u64 = key}};
  if (is_wanted) interest.events |= EPOLLOUT;
  // Changing a member allocates nothing, so it cannot fail.
  ::epoll_ctl(fd_.get(), EPOLL_CTL_MOD, fd, &interest);
}

void epoll_set::remove(int fd) const noexcept {
  ::epoll_ctl(fd_.get(), EPOLL_CTL_DEL, fd, nullptr);
}

std::span<epoll_event> epoll_set::look(std::span<epoll_event> events) const noexcept {
  const int count = ::epoll_wait(fd_.get(), events.data(), static_cast<int>(events.size()), 0);
  return events.first(static_cast<std::size_t>(std::max(count, 0)));
}

}  // namespace odeon::fabric::shm
