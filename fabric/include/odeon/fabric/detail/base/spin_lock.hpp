#pragma once

#include <sched.h>

#include <atomic>

#include "odeon/fabric/detail/base/processor.hpp"

namespace odeon::detail {

/// Waits for the holder of a lock.
class spinner {
 public:
  void pause() noexcept {
    if (spins_left_ > 0) {
      --spins_left_;
      cpu_relax();
    } else {
      // It may have lost its core, and then spinning only keeps it off.
      sched_yield();
    }
  }

 private:
  int spins_left_ = 128;
};

/// A lock for sections of nanoseconds. Unlike a mutex, it is released by a plain store.
class spin_lock {
 public:
  bool try_lock() noexcept {
    return !held_.load(std::memory_order_relaxed) &&
           !held_.exchange(true, std::memory_order_acquire);
  }

  void lock() noexcept {
    if (held_.exchange(true, std::memory_order_acquire)) [[unlikely]]
      contend();
  }

  [[nodiscard]] bool locked() const noexcept { return held_.load(); }

  void unlock() noexcept { held_.store(false, std::memory_order_release); }

 private:
  [[gnu::noinline]] void contend() noexcept {
    for (spinner waiting; !try_lock();) waiting.pause();
  }

  std::atomic<bool> held_{false};
};

}  // namespace odeon::detail
