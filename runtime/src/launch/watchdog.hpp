#pragma once

#include <functional>
#include <mutex>
#include <thread>

#include "odeon/fabric/clock.hpp"

namespace odeon::detail {

/// Bounds steps that cannot be interrupted, such as a library's call or a destructor. It has a
/// thread only while it is armed.
class watchdog {
 public:
  /// Replaces the earlier step. `on_expiry` runs on the watchdog's thread once `limit` has passed,
  /// and should end the process. Time in which the process is suspended does not count. Any thread.
  void arm(duration limit, std::function<void()> on_expiry);
  /// Not beside `arm`. Destruction does it too.
  void disarm() noexcept { thread_ = {}; }

 private:
  void watch(const std::stop_token& stop);

  std::mutex lock_;
  duration left_{};
  std::function<void()> on_expiry_;
  std::jthread thread_;
};

}  // namespace odeon::detail
