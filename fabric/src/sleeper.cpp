#include "sleeper.hpp"

#include <sys/eventfd.h>

#include <array>

namespace odeon::fabric {
namespace {

constexpr std::uint64_t bell_key = 0;

}  // namespace

result<> sleeper::open(std::span<const std::unique_ptr<transport>> transports) {
  auto set = epoll_set::open();
  if (!set) return set.error();
  bell_ = unique_fd{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  if (!bell_) return system_failure("eventfd");
  if (auto added = set->add(bell_.get(), bell_key); !added) return added;
  for (std::size_t i = 0; i < transports.size(); ++i) {
    const int fd = transports[i]->descriptor();
    if (fd < 0) continue;
    if (auto added = set->add(fd, transport_set{1} << i); !added) return added;
  }
  set_ = std::move(*set);
  return {};
}

bool sleeper::enter() noexcept {
  const unsigned before = state_.fetch_or(asleep);
  // Partner: the fence in `nudge`. Either it sees `asleep`, or our last look sees its work.
  store_load_fence();
  return (before & woken) == 0;
}

sleeper::transport_set sleeper::sleep(duration timeout) noexcept {
  if (!set_) return 0;
  std::array<epoll_event, most_transports + 1> events{};
  transport_set readable = 0;
  for (const epoll_event& ready : set_->wait(events, timeout)) {
    readable |= ready.data.u64;
    if (eventfd_t rings = 0; ready.data.u64 == bell_key) ::eventfd_read(bell_.get(), &rings);
  }
  return readable;
}

void sleeper::leave() noexcept {
  state_.exchange(0);
  // Partner: the fence in `wake`. A caller that saw `woken` and did nothing has its work seen now.
  store_load_fence();
}

void sleeper::wake() noexcept {
  // Partner: the fence in `leave`. Repeated wakes only read, so the line stays shared.
  store_load_fence();
  if ((state_.load(std::memory_order_relaxed) & woken) == 0) ring();
}

void sleeper::nudge() noexcept {
  // Partner: the fence in `enter`.
  store_load_fence();
  if (state_.load(std::memory_order_relaxed) == asleep) ring();
}

void sleeper::ring() noexcept {
  if (state_.fetch_or(woken) == asleep) ::eventfd_write(bell_.get(), 1);
}

}  // namespace odeon::fabric
