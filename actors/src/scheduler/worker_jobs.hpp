#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>

#include "odeon/actors/detail/caf/actor_state.hpp"
#include "odeon/actors/detail/scheduler/dice.hpp"
#include "scheduler/run_queue.hpp"

namespace odeon::detail {

/// One worker's runnable jobs: a queue, and a slot for the job that runs next. They belong to that
/// worker, except where marked.
class worker_jobs {
 public:
  /// Two actors that wake each other must not starve the queue.
  static constexpr int longest_streak = 16;

  /// Any thread may call these three.
  [[nodiscard]] run_queue& queue() noexcept { return queue_; }
  [[nodiscard]] bool has_any() const noexcept { return next_.load() != nullptr || !queue_.empty(); }
  /// Takes an actor that waits for a turn, or gives null.
  runnable* give_up_actor() {
    queue_next();
    for (std::size_t left = queue_.size(); left > 0; --left) {
      runnable* const job = queue_.pop();
      if (job == nullptr || actor_of(*job) != nullptr) return job;
      queue_.push(job);
    }
    return nullptr;
  }

  /// A job that the running code has woken. It runs next, while its message is in the cache.
  void push_next(runnable* job, bool is_by_actor) {
    runnable* const displaced = next_.exchange(job);
    if (displaced == nullptr) return;
    const caf::scheduled_actor* const actor = is_by_actor ? actor_of(*displaced) : nullptr;
    actor != nullptr && !has_started(*actor) ? queue_.push_child(displaced)
                                             : queue_.push(displaced);
  }

  /// Null if there is none.
  runnable* take() {
    if (streak_ >= longest_streak) {
      streak_ = 0;
      if (runnable* const oldest = queue_.pop()) return oldest;
    }
    if (peek_next() != nullptr) {
      if (runnable* const woken = next_.exchange(nullptr)) {
        ++streak_;
        return woken;
      }
    }
    streak_ = 0;
    return queue_.pop();
  }
  /// As `take`, for the job that the dice pick.
  runnable* take_any(dice& order) {
    queue_next();
    return queue_.take_any(order.roll());
  }
  /// How many jobs in a row have come from the slot.
  [[nodiscard]] int streak() const noexcept { return streak_; }

  /// These two are for a thief.
  [[nodiscard]] runnable* peek_next() const noexcept {
    return next_.load(std::memory_order_relaxed);
  }
  [[nodiscard]] bool steal_next(runnable* expected) noexcept {
    return next_.compare_exchange_strong(expected, nullptr);
  }

 private:
  void queue_next() {
    if (runnable* const woken = next_.exchange(nullptr)) queue_.push(woken);
  }

  int streak_ = 0;
  alignas(64) std::atomic<runnable*> next_{nullptr};
  run_queue queue_;
};

}  // namespace odeon::detail
