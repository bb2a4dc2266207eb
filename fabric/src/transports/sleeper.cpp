#include "transports/sleeper.hpp"

#include <sys/eventfd.h>

#include <algorithm>

namespace odeon::fabric {
namespace {

bool await_readable(std::span<pollfd> watched, duration timeout) noexcept {
  if (watched.empty()) return false;
  timeout = std::max(timeout, duration::zero());
  const auto seconds = std::chrono::floor<std::chrono::seconds>(timeout);
  const timespec span{seconds.count(), std::chrono::nanoseconds{timeout - seconds}.count()};
  const timespec* const limit = timeout == duration::max() ? nullptr : &span;
  return ::ppoll(watched.data(), watched.size(), limit, nullptr) > 0;
}

}  // namespace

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

void sleeper::sleep(duration timeout) noexcept {
  if (await_readable(watched_, timeout)) note(watched_);
}

void sleeper::sleep(duration timeout, std::span<sleeper* const> beds) {
  joint_.clear();
  for (const sleeper* each : beds)
    joint_.insert(joint_.end(), each->watched_.begin(), each->watched_.end());
  if (!await_readable(joint_, timeout)) return;
  std::span<const pollfd> rest = joint_;
  for (sleeper* each : beds) {
    each->note(rest.first(each->watched_.size()));
    rest = rest.subspan(each->watched_.size());
  }
}

void sleeper::note(std::span<const pollfd> found) noexcept {
  if (eventfd_t rings = 0; found.back().revents != 0) ::eventfd_read(bell_.get(), &rings);
  for (std::size_t i = 0; i + 1 < found.size(); ++i)
    if (found[i].revents != 0) readable_ |= transport_set{1} << i;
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
