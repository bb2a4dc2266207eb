#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>
#include <vector>

#include "caf/runnable.hpp"
#include "odeon/fabric/detail/base/spin_lock.hpp"

namespace odeon::detail {

/// A worker's runnable jobs, oldest first. Actors that an actor has just spawned are kept apart and
/// start youngest first, so that a tree of them is walked in depth and stays in the cache. Any
/// thread may call it.
class alignas(64) run_queue {
 public:
  /// Sequentially consistent with `push`, for a worker that is about to sleep.
  [[nodiscard]] bool empty() const noexcept { return size_.load() == 0; }

  [[nodiscard]] std::size_t size() const noexcept { return size_.load(std::memory_order_relaxed); }

  void push(runnable* job) { push_to(jobs_, job); }
  void push_child(runnable* actor) { push_to(children_, actor); }

  /// Null if there is none.
  runnable* pop() noexcept {
    // No job waits for ever: the two kinds take turns, and now and then the oldest child starts.
    constexpr unsigned turns_between_oldest = 256;
    if (empty()) return nullptr;
    const std::lock_guard guard{lock_};
    const bool takes_child = !children_.empty() && (++turns_ % 2 == 0 || jobs_.empty());
    job_list& from = takes_child ? children_ : jobs_;
    if (from.empty()) return nullptr;
    const bool takes_youngest = takes_child && turns_ % turns_between_oldest != 0;
    runnable* const job = takes_youngest ? from.back() : from.front();
    takes_youngest ? from.pop_back() : from.pop_front();
    size_.store(size() - 1, std::memory_order_relaxed);
    return job;
  }

  /// As `pop`, for the job that a random number picks.
  runnable* take_any(std::uint64_t number) noexcept {
    if (empty()) return nullptr;
    {
      const std::lock_guard guard{lock_};
      for (; !children_.empty(); children_.pop_front()) jobs_.push_back(children_.front());
      if (!jobs_.empty()) std::swap(jobs_.front(), jobs_[number % jobs_.size()]);
    }
    return pop();
  }

  /// Takes the older half of one kind, rounded up, and no more than a thief can soon use.
  std::vector<runnable*> steal() {
    constexpr std::size_t most = 128;
    if (empty()) return {};
    const std::lock_guard guard{lock_};
    job_list& from = children_.empty() ? jobs_ : children_;
    const auto end =
        from.begin() + static_cast<std::ptrdiff_t>(std::min(most, (from.size() + 1) / 2));
    std::vector<runnable*> taken{from.begin(), end};
    from.erase(from.begin(), end);
    size_.store(size() - taken.size(), std::memory_order_relaxed);
    return taken;
  }

 private:
  using job_list = std::deque<runnable*>;

  void push_to(job_list& list, runnable* job) {
    const std::lock_guard guard{lock_};
    list.push_back(job);
    size_.store(size() + 1);
  }

  spin_lock lock_;
  std::atomic<std::size_t> size_{0};
  job_list jobs_;
  job_list children_;
  unsigned turns_ = 0;
};

}  // namespace odeon::detail
