#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "odeon/qos/component.hpp"

// What holds a channel's messages back, whatever its component.

namespace odeon::qos::detail {

/// What a message counts for beside its bytes, in credit and in a queue.
inline constexpr std::size_t message_allowance = 128;

/// The sender's account. A message may start while any credit is left, so one of any size can.
class spent_credit {
 public:
  explicit spent_credit(std::uint64_t limit) noexcept : limit_{limit} {}

  [[nodiscard]] bool is_left() const noexcept { return spent_ - returned_ < limit_; }
  void spend(std::size_t size) noexcept { spent_ += size + message_allowance; }

  void hear_returned(std::uint64_t total) noexcept {
    returned_ = std::max(returned_, total);
    // A datagram that comes after its tally is counted twice.
    spent_ = std::max(spent_, returned_);
  }

  /// The receiver cannot return the credit of a message that it never got, until a tally tells it.
  void expect_losses() noexcept { has_losses_ = true; }
  [[nodiscard]] bool needs_tally() const noexcept {
    return has_losses_ && !is_left() && tallied_ != spent_;
  }
  std::uint64_t tally() noexcept { return tallied_ = spent_; }

 private:
  std::uint64_t limit_;
  std::uint64_t spent_ = 0;
  std::uint64_t returned_ = 0;
  std::uint64_t tallied_ = 0;
  bool has_losses_ = false;
};

/// The receiver's account. Credit returns a quarter at a time, or sooner to a sender that has none.
class held_credit {
 public:
  explicit held_credit(std::uint64_t limit) noexcept : limit_{limit} {}

  [[nodiscard]] std::uint64_t held() const noexcept { return held_; }

  /// False, if the sender had no credit for it. It then counts as lost.
  [[nodiscard]] bool hold(std::size_t size) noexcept {
    seen_ += size + message_allowance;
    if (held_ >= limit_) return false;
    held_ += size + message_allowance;
    return true;
  }
  void release(std::size_t size) noexcept { held_ -= std::min(held_, size + message_allowance); }
  void hear_tally(std::uint64_t total) noexcept { seen_ = std::max(seen_, total); }

  /// When to call `is_ready`.
  [[nodiscard]] time_point due() const noexcept {
    if (free() == 0) return never;
    if (free() >= limit_ / 4) return at_once;
    return seen_ - returned_ >= limit_ ? gathered_ : never;
  }

  [[nodiscard]] bool is_ready(time_point now) noexcept {
    if (now < due()) return false;
    if (free() >= limit_ / 4 || gathered_ != at_once) return true;
    gathered_ = now + gathering;
    return false;
  }

  /// All that has been returned, with this.
  std::uint64_t give_back() noexcept {
    gathered_ = at_once;
    return returned_ += free();
  }

 private:
  /// So that a slow consumer does not pay for a frame with each message.
  static constexpr duration gathering = std::chrono::microseconds{200};

  [[nodiscard]] std::uint64_t free() const noexcept { return seen_ - held_ - returned_; }

  std::uint64_t limit_;
  std::uint64_t seen_ = 0;
  std::uint64_t held_ = 0;
  std::uint64_t returned_ = 0;
  time_point gathered_ = at_once;
};

/// Spaces the starts of messages.
class pacer {
 public:
  /// Zero is no limit.
  explicit pacer(std::uint64_t bytes_a_second) noexcept
      : nanoseconds_a_byte_{bytes_a_second != 0 ? 1e9 / static_cast<double>(bytes_a_second) : 0} {}

  /// When the next may start.
  [[nodiscard]] time_point due() const noexcept { return due_; }

  void start(std::size_t size, time_point now) noexcept {
    if (nanoseconds_a_byte_ == 0) return;
    const double pause = std::ceil(static_cast<double>(size) * nanoseconds_a_byte_);
    due_ = std::max(due_, now - catching_up) +
           std::chrono::nanoseconds{static_cast<std::int64_t>(std::min(pause, longest_pause_ns))};
  }

 private:
  /// A driver that comes this late costs no rate.
  static constexpr duration catching_up = std::chrono::milliseconds{1};
  static constexpr double longest_pause_ns = 1e18;

  double nanoseconds_a_byte_;
  time_point due_ = at_once;
};

}  // namespace odeon::qos::detail
