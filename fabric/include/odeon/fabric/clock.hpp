#pragma once

#include <chrono>

namespace odeon {

using duration = std::chrono::steady_clock::duration;
using time_point = std::chrono::steady_clock::time_point;

/// The source of time, handed to whatever needs it. Any thread may read it.
class clock {
 public:
  virtual ~clock() = default;
  [[nodiscard]] virtual time_point now() const noexcept = 0;
};

/// The machine's monotonic time.
class real_clock final : public clock {
 public:
  [[nodiscard]] time_point now() const noexcept override {
    return std::chrono::steady_clock::now();
  }
};

/// Time that moves only when told to. It belongs to one thread.
class virtual_clock final : public clock {
 public:
  [[nodiscard]] time_point now() const noexcept override { return now_; }

  /// Never goes back.
  void advance_to(time_point when) noexcept {
    if (when > now_) now_ = when;
  }

 private:
  // Not zero, which code that keeps a "last time" takes for long ago.
  time_point now_{std::chrono::hours{1}};
};

}  // namespace odeon
