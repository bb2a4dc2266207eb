#include "services/heartbeat.hpp"

#include <algorithm>

#include "launch/this_process.hpp"
#include "services/rank_services.hpp"

namespace odeon::detail {
namespace {

/// Clients with the same interval then share a wake-up.
time_point next_multiple(time_point now, duration interval) {
  return now + interval - (now.time_since_epoch() % interval);
}

}  // namespace

void heartbeat::add(fabric::peer_id line, duration interval) {
  const bool is_simulated = services_.is_simulated();
  if (!is_simulated && !thread_.joinable()) {
    // A handler of the program's could keep it from its work.
    const signals_blocked for_the_thread;
    thread_ = std::jthread{[this](const std::stop_token& stop) { work(stop); }};
  }
  interval = std::max(interval, shortest_interval);
  const time_point due = next_multiple(services_.now(), interval);
  {
    const std::lock_guard guard{lock_};
    clients_.insert_or_assign(line, schedule{interval, due});
    if (!is_simulated && due >= next_due_) return;
    next_due_ = due;
  }
  is_simulated ? simulate() : changed_.notify_one();
}

void heartbeat::remove(fabric::peer_id line) {
  const std::lock_guard guard{lock_};
  clients_.erase(line);
}

void heartbeat::stop() {
  if (alarm_) services_.host().timers().cancel(*std::exchange(alarm_, std::nullopt));
  thread_ = {};
}

void heartbeat::work(const std::stop_token& stop) {
  std::unique_lock guard{lock_};
  while (!stop.stop_requested()) {
    const duration pause = send_due();
    const time_point planned = next_due_;
    changed_.wait_for(guard, stop, pause, [&] { return next_due_ != planned; });
  }
}

void heartbeat::simulate() {
  stop();
  const std::lock_guard guard{lock_};
  if (!clients_.empty()) alarm_ = services_.later(send_due(), [this] { simulate(); });
}

duration heartbeat::send_due() {
  const time_point now = services_.now();
  next_due_ = now + std::chrono::hours{1};
  for (auto& [line, beat] : clients_) {
    if (beat.due <= now) {
      lines_.keep_alive(line, beat_tag);
      beat.due = next_multiple(now, beat.interval);
    }
    next_due_ = std::min(next_due_, beat.due);
  }
  return next_due_ - now;
}

}  // namespace odeon::detail
