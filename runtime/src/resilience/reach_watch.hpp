#pragma once

#include <cstdint>
#include <map>

#include "resilience/failure_detector.hpp"

namespace odeon::detail {

/// Finds the ranks that answer pings, but that the job's own transport does not reach. It belongs
/// to the poller.
///
/// A transport such as verbs cannot tell those from ranks that compute. So the failure detector
/// asks a rank that leaves the transport unanswered whether it polls, and only the time in which
/// both ranks poll counts against it.
class reach_watch {
 public:
  /// The network's timers must be closed before it is destroyed.
  reach_watch(message_engine& net, failure_detector& liveness, duration timeout);

 private:
  static constexpr int rounds_in_a_timeout = 16;

  struct suspect {
    time_point silent_since{};
    /// At the last round that counted.
    std::uint32_t tries = 0;
    std::uint32_t progress = 0;
    int rounds = 0;
  };

  void plan_round();
  void run_round();

  message_engine& net_;
  failure_detector& liveness_;
  duration timeout_;
  /// By rank.
  std::map<int, suspect> suspects_;
};

}  // namespace odeon::detail
