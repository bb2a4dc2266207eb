#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <vector>

#include "odeon/fabric/detail/spin_lock.hpp"

namespace caf {
class resumable;
}

namespace odeon::detail {

/// A worker's runnable jobs, oldest first. Any thread may call it.
class alignas(64) run_queue {
 public:
  /// Sequentially consistent with `push`, for a worker that is about to sleep.
  [[nodiscard]] bool empty() const noexcept { return size_.load() == 0; }

  [[nodiscard]] std::size_t size() const noexcept { return size_.load(std::memory_order_relaxed); }

  void push(caf::resumable* job) {
    const std::lock_guard guard{lock_};
    jobs_.push_back(job);
    size_.store(jobs_.size());
  }

  /// Null if there is none.
  caf::resumable* pop() noexcept {
    if (empty()) return nullptr;
    const std::lock_guard guard{lock_};
    if (jobs_.empty()) return nullptr;
    caf::resumable* oldest = jobs_.front();
    jobs_.pop_front();
    size_.store(jobs_.size(), std::memory_order_relaxed);
    return oldest;
  }

  /// The same for the job that a random number picks.
  caf::resumable* take_any(std::uint64_t number) noexcept {
    if (empty()) return nullptr;
    {
      const std::lock_guard guard{lock_};
      if (!jobs_.empty()) std::swap(jobs_.front(), jobs_[number % jobs_.size()]);
    }
    return pop();
  }

  /// Takes the older half, rounded up, and no more than a thief can soon use.
  std::vector<caf::resumable*> steal() {
    constexpr std::size_t most = 128;
    if (empty()) return {};
    const std::lock_guard guard{lock_};
    const auto end =
        jobs_.begin() + static_cast<std::ptrdiff_t>(std::min(most, (jobs_.size() + 1) / 2));
    std::vector<caf::resumable*> taken{jobs_.begin(), end};
    jobs_.erase(jobs_.begin(), end);
    size_.store(jobs_.size(), std::memory_order_relaxed);
    return taken;
  }

 private:
  spin_lock lock_;
  std::atomic<std::size_t> size_{0};
  std::deque<caf::resumable*> jobs_;
};

}  // namespace odeon::detail
