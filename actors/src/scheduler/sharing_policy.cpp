#include "scheduler/sharing_policy.hpp"

#include <algorithm>
#include <mutex>
#include <utility>

namespace odeon::detail {
namespace {

/// Long enough for thousands of short messages. Gathered actors wait at most two of these behind a
/// slow handler, before the other workers take them.
constexpr duration rate_window = std::chrono::microseconds{500};
/// A trial first lets the actors' memory move into the caches of their new workers.
constexpr int windows_to_settle = 4;
constexpr int windows_to_measure = 3;
/// At 2 µs a message, a move between cores no longer matters.
constexpr double least_rate_to_gather = 500'000;
/// The wrong way then has under 3% of the time.
constexpr int most_windows_between_trials = 256;
/// A trial must win by this much, or noise would decide.
constexpr double winning_margin = 1.05;

}  // namespace

void sharing_policy::review(time_point now, std::uint64_t messages, int busiest) noexcept {
  const std::unique_lock guard{lock_, std::try_to_lock};
  if (!guard || !is_due(now)) return;
  next_review_.store(now + rate_window, std::memory_order_relaxed);
  const std::chrono::duration<double> taken = now - std::exchange(window_start_, now);
  const double rate =
      static_cast<double>(messages - std::exchange(messages_before_, messages)) / taken.count();

  ++windows_;
  if (rate < least_rate_to_gather) {
    // Actors that were gathered for a trial have lost it.
    const bool has_lost = is_on_trial_ && gatherer() != spread;
    if (gatherer() != spread) flip(busiest);
    end_trial(has_lost ? longer_pause() : 0);
    return;
  }
  const int last_window = is_on_trial_ ? windows_to_settle + windows_to_measure
                                       : windows_between_trials_ + windows_to_measure;
  if (windows_ > last_window - windows_to_measure) sum_of_rates_ += rate;
  if (windows_ < last_window) return;
  if (!is_on_trial_) {
    sum_to_beat_ = std::exchange(sum_of_rates_, 0);
    windows_ = 0;
    is_on_trial_ = true;
    return flip(busiest);
  }
  const bool has_won = sum_of_rates_ > sum_to_beat_ * winning_margin;
  if (!has_won) flip(busiest);
  end_trial(has_won ? 32 : longer_pause());
}

int sharing_policy::longer_pause() const noexcept {
  return std::min(2 * windows_between_trials_ + 16, most_windows_between_trials);
}

void sharing_policy::end_trial(int windows_until_next) noexcept {
  is_on_trial_ = false;
  windows_ = 0;
  sum_of_rates_ = 0;
  windows_between_trials_ = windows_until_next;
}

void sharing_policy::flip(int busiest) noexcept {
  gatherer_.store(gatherer() == spread ? busiest : spread, std::memory_order_relaxed);
}

}  // namespace odeon::detail
