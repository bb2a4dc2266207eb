#include "launch/watchdog.hpp"

#include <algorithm>
#include <condition_variable>

#include "launch/this_process.hpp"

namespace odeon::detail {

void watchdog::arm(duration limit, std::function<void()> on_expiry) {
  const std::lock_guard guard{lock_};
  left_ = limit;
  on_expiry_ = std::move(on_expiry);
  if (thread_.joinable()) return;
  const signals_blocked for_the_thread;
  thread_ = std::jthread{[this](const std::stop_token& stop) { watch(stop); }};
}

void watchdog::watch(const std::stop_token& stop) {
  // It counts ticks and reads no clock, so a suspension of any length costs one tick.
  constexpr duration longest_tick = std::chrono::milliseconds{100};
  std::condition_variable_any stopped;
  std::unique_lock guard{lock_};
  while (left_ > duration::zero()) {
    const duration tick = std::min(left_, longest_tick);
    left_ -= tick;
    if (stopped.wait_for(guard, stop, tick, [&stop] { return stop.stop_requested(); })) return;
  }
  const std::function<void()> expired = on_expiry_;
  guard.unlock();
  expired();
}

}  // namespace odeon::detail
