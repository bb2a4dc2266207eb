#pragma once

#include <condition_variable>
#include <map>
#include <mutex>
#include <optional>
#include <thread>

#include "odeon/fabric/endpoint.hpp"
#include "odeon/personas/detail/execution/progress_engine.hpp"

namespace odeon::detail {

class rank_services;

/// Shows each client that this server's process runs. It has a thread of its own, so a server whose
/// workers are all in long handlers is not taken for dead. A simulation uses a timer instead. Only
/// the poller calls it.
class heartbeat {
 public:
  static constexpr fabric::tag beat_tag = 0x6f64'656f'6e00'0007;
  /// It bounds the work that a client can ask for.
  static constexpr duration shortest_interval = std::chrono::milliseconds{25};

  heartbeat(rank_services& services, fabric::endpoint& lines) noexcept
      : services_{services}, lines_{lines} {}
  heartbeat(const heartbeat&) = delete;
  heartbeat& operator=(const heartbeat&) = delete;
  ~heartbeat() { stop(); }

  /// Throws if the thread cannot start.
  void add(fabric::peer_id line, duration interval);
  /// Before the endpoint forgets it.
  void remove(fabric::peer_id line);
  /// Ends the thread, until the next `add`.
  void stop();

 private:
  struct schedule {
    duration interval;
    time_point due;
  };

  void work(const std::stop_token& stop);
  void simulate();
  /// Needs the lock. Sends the beats that are due, and returns the time until the next.
  duration send_due();

  rank_services& services_;
  fabric::endpoint& lines_;
  std::optional<alarm_id> alarm_;

  std::mutex lock_;
  std::condition_variable_any changed_;
  std::map<fabric::peer_id, schedule> clients_;
  /// When the thread will wake.
  time_point next_due_{};
  std::jthread thread_;
};

}  // namespace odeon::detail
