#pragma once

#include <atomic>
#include <cstdint>

#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/detail/base/spin_lock.hpp"

namespace odeon::detail {

/// Decides whether actors are spread over the workers or gathered on one. A short message costs
/// less than moving it between cores, so actors that only talk to each other may be faster on one.
/// While messages are that short, it now and then tries the other way, and keeps the faster. Any
/// thread may call it.
class sharing_policy {
 public:
  static constexpr int spread = -1;

  /// The worker that runs all actors, or `spread`.
  [[nodiscard]] int gatherer() const noexcept { return gatherer_.load(std::memory_order_relaxed); }

  [[nodiscard]] bool is_due(time_point now) const noexcept {
    return now >= next_review_.load(std::memory_order_relaxed);
  }

  /// When it is due. `messages` counts all that the rank's actors have handled, and `busiest` is
  /// the worker that would gather them.
  void review(time_point now, std::uint64_t messages, int busiest) noexcept;

 private:
  [[nodiscard]] int longer_pause() const noexcept;
  void end_trial(int windows_until_next) noexcept;
  void flip(int busiest) noexcept;

  alignas(64) std::atomic<int> gatherer_{spread};
  std::atomic<time_point> next_review_{};

  alignas(64) spin_lock lock_;
  bool is_on_trial_ = false;
  time_point window_start_{};
  std::uint64_t messages_before_ = 0;
  /// Of the last windows of this trial or pause, and of the pause before a trial.
  double sum_of_rates_ = 0;
  double sum_to_beat_ = 0;
  int windows_between_trials_ = 0;
  /// Since this trial or pause began.
  int windows_ = 0;
};

}  // namespace odeon::detail
