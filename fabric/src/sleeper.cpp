#include "sleeper.hpp"

#include <sys/eventfd.h>

#include <algorithm>

namespace odeon::fabric {

result<> sleeper::open(std::span<const std::unique_ptr<transport>> transports) {
  bell_ = unique_fd{::eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
  if (!bell_) return system_failure("eventfd");
  // `ppoll` passes over a descriptor of -1.
  for (const auto& each : transports) watched_.push_back({each->descriptor(), POLLIN, 0});
  watched_.push_back({bell_.get(), POLLIN, 0});
  return {};
}

void sleeper::forget_transports() noexcept {
  std::erase_if(watched_, [this](const pollfd& each) { return each.fd != bell_.get(); });
}

bool sleeper::enter() noexcept {
  const unsigned before = state_.fetch_or(asleep);
  // Partner: the fence in `nudge`. Either it sees `asleep`, or our last look sees its work.
  store_load_fence();
  return (before & woken) == 0;
}

sleeper::transport_set sleeper::sleep(duration timeout) noexcept {
  if (watched_.empty()) return 0;
  timeout = std::max(timeout, duration::zero());
  const auto seconds = std::chrono::floor<std::chrono::seconds>(timeout);
  const timespec span{seconds.count(), std::chrono::nanoseconds{timeout - seconds}.count()};
  const timespec* const limit = timeout == duration::max() ? nullptr : &span;
  if (::ppoll(watched_.data(), watched_.size(), limit, nullptr) <= 0) return 0;
  if (eventfd_t rings = 0; watched_.back().revents != 0) ::eventfd_read(bell_.get(), &rings);
  transport_set readable = 0;
  for (std::size_t i = 0; i + 1 < watched_.size(); ++i)
    if (watched_[i].revents != 0) readable |= transport_set{1} << i;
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
