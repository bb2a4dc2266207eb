#pragma once

#include <algorithm>
#include <chrono>

#include "protocols/ack/protocol.hpp"

namespace odeon::qos::detail {

/// Estimates the round trip as TCP does, and derives the timeout from it.
class round_trip {
 public:
  /// `held` is how long the peer says that it kept its answer back.
  void sample(duration taken, duration held) noexcept {
    latest_ = taken;
    const duration net = std::max(taken - std::min(held, taken), duration{1});
    if (smoothed_ == duration::zero()) {
      smoothed_ = net;
      variation_ = net / 2;
    } else {
      variation_ += (std::chrono::abs(smoothed_ - net) - variation_) / 4;
      smoothed_ += (net - smoothed_) / 8;
    }
  }

  /// Zero until the first sample.
  [[nodiscard]] duration smoothed() const noexcept { return smoothed_; }
  [[nodiscard]] duration latest() const noexcept { return latest_; }

  /// How long to wait for an answer after that many waits in vain.
  [[nodiscard]] duration timeout(unsigned in_vain) const noexcept {
    const duration first =
        smoothed_ == duration::zero()
            ? first_timeout
            : smoothed_ + std::max({4 * variation_, smoothed_, timer_slack}) + ack_delay;
    return std::min(std::min(first, longest_timeout) * (1 << std::min(in_vain, 16U)),
                    longest_timeout);
  }

 private:
  static constexpr duration first_timeout = std::chrono::milliseconds{5};
  /// A peer that loses 30% each way then answers within ten seconds, all but once in 10^8 times.
  static constexpr duration longest_timeout = std::chrono::milliseconds{500};
  /// Linux may wake a sleeper 50 µs late, and the peer's delayed ACK is such a sleeper's work.
  static constexpr duration timer_slack = std::chrono::microseconds{100};

  duration smoothed_{};
  duration variation_{};
  duration latest_{};
};

}  // namespace odeon::qos::detail
