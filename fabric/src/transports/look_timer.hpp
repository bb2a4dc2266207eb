#pragma once

#include <algorithm>
#include <cstdint>
#include <ctime>

namespace odeon::fabric::shm {

/// Says which polls should also look at the sockets, which takes a system call: one in thousands
/// for a caller that spins, and one in each tick of the kernel's clock for one that does not.
class look_timer {
 public:
  /// Counts a poll. If it returns true, the caller must ask `is_due`.
  [[nodiscard]] bool count() noexcept { return --countdown_ == 0; }

  /// Reads the clock.
  [[nodiscard]] bool is_due() noexcept {
    timespec now{};
    ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    const bool ticked = now.tv_nsec != tick_.tv_nsec || now.tv_sec != tick_.tv_sec;
    tick_ = now;
    polls_ += stride_;
    stride_ = ticked ? 1 : std::min(2 * stride_, longest_stride);
    countdown_ = stride_;
    if (!ticked && polls_ < polls_between_looks) return false;
    polls_ = 0;
    return true;
  }

  /// Makes the next poll due.
  void expire() noexcept {
    countdown_ = 1;
    polls_ = polls_between_looks;
  }

 private:
  /// A spinning caller then spends under 1% of its time looking.
  static constexpr std::uint32_t polls_between_looks = 8192;
  /// The most polls between two readings of the clock. A caller that stops spinning and starts to
  /// poll rarely is this many polls late, once.
  static constexpr std::uint32_t longest_stride = 16;

  std::uint32_t countdown_ = 1;
  std::uint32_t stride_ = 1;
  std::uint32_t polls_ = 0;
  timespec tick_{};
};

}  // namespace odeon::fabric::shm
