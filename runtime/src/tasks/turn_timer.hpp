#pragma once

#include <algorithm>
#include <utility>

#include "odeon/fabric/clock.hpp"
#include "odeon/qos/detail/protocols/batch.hpp"

namespace odeon::detail {

/// Ends a turn after `qos::max_batch_age`, so that the worker polls. The clock costs as much as a
/// fork, so it is read less often while tasks are short. One that turns slow is late, once.
class turn_timer {
 public:
  turn_timer(const clock& time, time_point start) noexcept : time_{time}, now_{start} {}

  /// After a task that is not the last.
  [[nodiscard]] bool is_over() noexcept {
    constexpr int longest_stride = 32;
    if (--until_reading_ != 0) return false;
    const time_point before = std::exchange(now_, time_.now());
    const bool quick = now_ - before < qos::max_batch_age / 2;
    until_reading_ = stride_ = quick ? std::min(4 * stride_, longest_stride) : 1;
    return now_ >= end_;
  }

  /// Up to the last reading of the clock.
  [[nodiscard]] duration elapsed() const noexcept { return now_ - (end_ - qos::max_batch_age); }
  [[nodiscard]] bool is_slow() const noexcept { return stride_ == 1; }

 private:
  const clock& time_;
  time_point now_;
  time_point end_ = now_ + qos::max_batch_age;
  int stride_ = 1;
  int until_reading_ = 1;
};

}  // namespace odeon::detail
