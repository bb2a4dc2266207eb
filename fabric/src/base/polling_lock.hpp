#pragma once

#include <atomic>

#include "odeon/fabric/detail/base/spin_lock.hpp"

namespace odeon::fabric {

/// A lock at which posting threads go before a driver that polls without pause.
class polling_lock {
 public:
  void lock() noexcept {
    if (inner_.try_lock()) return;
    ++waiting_;
    inner_.lock();
    --waiting_;
  }
  bool try_lock() noexcept { return waiting_.load() == 0 && inner_.try_lock(); }
  void unlock() noexcept { inner_.unlock(); }

 private:
  odeon::detail::spin_lock inner_;
  std::atomic<unsigned> waiting_{0};
};

}  // namespace odeon::fabric
