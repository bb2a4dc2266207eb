#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "odeon/fabric/error.hpp"

namespace odeon::detail {

using loss_listener = std::function<void(int rank, const error& cause)>;

/// Those who want to hear when a rank is lost. Any thread may call it.
class loss_listeners {
 public:
  /// The listener hears of each later loss, for as long as somebody owns it.
  void add(std::weak_ptr<loss_listener> listener) {
    const std::lock_guard guard{lock_};
    std::erase_if(all_, [](const auto& each) { return each.expired(); });
    all_.push_back(std::move(listener));
  }

  /// Calls the listeners without the lock, so they may add others.
  void tell(int rank, const error& cause) {
    std::unique_lock guard{lock_};
    const std::vector<std::weak_ptr<loss_listener>> listeners = all_;
    guard.unlock();
    for (const std::weak_ptr<loss_listener>& each : listeners)
      if (const auto alive = each.lock()) (*alive)(rank, cause);
  }

 private:
  std::mutex lock_;
  std::vector<std::weak_ptr<loss_listener>> all_;
};

}  // namespace odeon::detail
