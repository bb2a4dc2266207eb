#pragma once

#include <chrono>
#include <stop_token>

#include "odeon/fabric/clock.hpp"

namespace odeon {

/// A moment on the runtime's clock, or a time after the operation starts. By default, never.
class deadline {
 public:
  deadline() noexcept = default;
  deadline(time_point moment) noexcept : time_{moment.time_since_epoch()} {}
  template <class Rep, class Period>
  deadline(std::chrono::duration<Rep, Period> wait) noexcept : is_relative_{true} {
    if (wait < std::chrono::duration<double>{duration::max() / 2})
      time_ = wait > wait.zero() ? std::chrono::ceil<duration>(wait) : duration::zero();
  }

  [[nodiscard]] time_point from(time_point now) const noexcept {
    return is_relative_ && time_ != duration::max() ? now + time_ : time_point{time_};
  }

 private:
  duration time_ = duration::max();
  bool is_relative_ = false;
};

/// Refers to a `std::stop_source` or a `std::stop_token`, which need only outlive the call. It is
/// no token itself because g++ 12 would then destroy an `options` twice inside `co_await`.
class stop_signal {
 public:
  stop_signal() noexcept = default;
  stop_signal(const std::stop_source& source) noexcept : source_{&source} {}
  stop_signal(const std::stop_token& token) noexcept : token_{&token} {}

  [[nodiscard]] std::stop_token token() const noexcept {
    if (source_ != nullptr) return source_->get_token();
    return token_ != nullptr ? *token_ : std::stop_token{};
  }

 private:
  const std::stop_source* source_ = nullptr;
  const std::stop_token* token_ = nullptr;
};

/// An extra argument for any operation, which then fails with `errc::timed_out` or
/// `errc::cancelled` unless it has completed first. What it has already set going may still take
/// effect at its target, but it never touches the caller's buffers again.
struct options {
  odeon::deadline deadline{};
  stop_signal stop{};
};

}  // namespace odeon
