#pragma once

#include <atomic>
#include <memory>

#include "odeon/personas/future.hpp"

namespace odeon::io::detail {

/// Whether the program still waits for one `synchronize`, `flush` or `close`. Any thread may ask.
class call_watch {
 public:
  explicit call_watch(bool closes) noexcept : closes_{closes} {}

  /// A future with the outcome of `call`, which tells the watch if its last copy goes too early.
  static future<> follow(const std::shared_ptr<call_watch>& watch, future<> call);
  /// For a deadline or a stop.
  void end_wait() noexcept { has_wait_ended_ = true; }

  [[nodiscard]] bool closes() const noexcept { return closes_; }
  [[nodiscard]] bool is_dropped() const noexcept { return is_dropped_; }
  [[nodiscard]] bool is_awaited() const noexcept { return !is_dropped_ && !has_wait_ended_; }

 private:
  class follower;

  const bool closes_;
  std::atomic<bool> is_dropped_{false};
  std::atomic<bool> has_wait_ended_{false};
  /// These two belong to the future's executor. A failure goes to the follower while that lives,
  /// and is then reported as unread unless an exception has destroyed the follower.
  follower* follower_ = nullptr;
  bool is_excused_ = false;
};

}  // namespace odeon::io::detail
