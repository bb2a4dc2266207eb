#pragma once

#include <algorithm>

#include "odeon/fabric/clock.hpp"

namespace odeon::detail {

/// Lets one thread yield only while that is cheap. Beside a busy thread a yield costs a time slice,
/// and so would every message that is waited for, whereas a sleeper runs as soon as it is woken.
class yield_budget {
 public:
  /// Returns false, and keeps the core, if the thread should sleep instead.
  bool try_yield() noexcept;

  [[nodiscard]] bool allows(time_point now) const noexcept { return repaid_at_ <= now + credit; }

  /// For a job that has more threads than cores. A slow yield has then mostly let the awaited work
  /// be done, and so counts for less.
  void share_core_with_job() noexcept { penalty_ = 2; }

  /// Counts a yield.
  void spend(time_point start, time_point end) noexcept {
    if (end - start >= slow)
      repaid_at_ = std::max(repaid_at_, end) + (penalty_ * std::min(end - start, longest));
  }

 private:
  /// Less than a time slice, and more than another waiting thread keeps the core.
  static constexpr duration slow = std::chrono::microseconds{500};
  /// Covers the interruptions of a quiet host.
  static constexpr duration credit = std::chrono::milliseconds{200};
  /// A process that was stopped has learnt nothing about its core.
  static constexpr duration longest = std::chrono::milliseconds{30};

  /// Slow yields may take one part in this many of the thread's time.
  int penalty_ = 32;
  time_point repaid_at_{};
};

/// For a thread that polls and that nobody can wake: yields, or naps where that is dear.
void give_way();

/// Paces such a thread through a wait that may be long.
class idle_polls {
 public:
  /// After each poll, with whether that did anything.
  void pace(bool was_busy);

 private:
  int count_ = 0;
};

}  // namespace odeon::detail
