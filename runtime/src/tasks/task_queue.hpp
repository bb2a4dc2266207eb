#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>
#include <vector>

#include "odeon/fabric/detail/base/biased_lock.hpp"
#include "odeon/fabric/detail/base/count_up.hpp"
#include "odeon/runtime/detail/tasks/queued_task.hpp"

namespace odeon::detail {

using task_list = std::vector<std::unique_ptr<queued_task>>;

/// Tasks in a list through themselves, oldest first. Its changes need a lock.
class task_line {
 public:
  /// Any thread, as a hint.
  [[nodiscard]] std::size_t size() const noexcept { return size_.load(std::memory_order_relaxed); }
  /// Null if it is empty.
  [[nodiscard]] queued_task* oldest() const noexcept { return oldest_; }
  [[nodiscard]] queued_task* newest() const noexcept { return newest_; }

  void append(std::unique_ptr<queued_task> work) noexcept {
    queued_task* const last = work.release();
    last->older = newest_;
    last->newer = nullptr;
    (newest_ != nullptr ? newest_->newer : oldest_) = last;
    newest_ = last;
    size_.store(size() + 1, std::memory_order_relaxed);
  }

  std::unique_ptr<queued_task> take(queued_task* work) noexcept {
    (work->older != nullptr ? work->older->newer : oldest_) = work->newer;
    (work->newer != nullptr ? work->newer->older : newest_) = work->older;
    size_.store(size() - 1, std::memory_order_relaxed);
    return std::unique_ptr<queued_task>{work};
  }

 private:
  std::atomic<std::size_t> size_{0};
  queued_task* oldest_ = nullptr;
  queued_task* newest_ = nullptr;
};

/// One worker's unstarted tasks. It takes the newest, which keeps the queue as long as the work is
/// deep, and thieves take the oldest, which tend to be the largest. It must be emptied before it is
/// destroyed. Any thread may call it.
class alignas(64) task_queue {
 public:
  void push(std::unique_ptr<queued_task> work, bool may_move) noexcept {
    const std::lock_guard guard{lock_};
    count_up(added_);
    append(std::move(work), may_move);
  }

  /// By its worker: the next task that it pushes is too short to be worth a theft.
  void reserve_next() noexcept { reserved_.store(added() + 1, std::memory_order_relaxed); }
  /// A hint: a number for its only task if that is such a one, and otherwise 0.
  [[nodiscard]] std::uint64_t reserved() const noexcept {
    const std::uint64_t number = reserved_.load(std::memory_order_relaxed);
    return number == added() && size() == 1 ? number : 0;
  }

  /// Null if there is none.
  std::unique_ptr<queued_task> pop() noexcept {
    const std::lock_guard guard{lock_};
    queued_task* const fixed = fixed_.newest();
    queued_task* const movable = movable_.newest();
    if (movable != nullptr && (fixed == nullptr || fixed->stamp < movable->stamp))
      return movable_.take(movable);
    return fixed != nullptr ? fixed_.take(fixed) : nullptr;
  }

  /// Takes some of the victim's oldest, and returns how many.
  std::size_t steal_from(task_queue& victim) noexcept;
  /// Gives up to `most` that may move: every other one from the oldest. Where work was halved again
  /// and again, the older half of the queue would be nearly all of it.
  void give_movable(std::size_t most, task_list& given);

  /// Hints.
  [[nodiscard]] std::size_t size() const noexcept { return fixed_.size() + movable_.size(); }
  [[nodiscard]] std::size_t movable() const noexcept { return movable_.size(); }
  /// By the lock, either this sees a push, or whoever pushed sees what the caller did before.
  [[nodiscard]] bool has_any() const noexcept {
    const std::lock_guard guard{lock_};
    return size() != 0;
  }
  [[nodiscard]] std::uint64_t added() const noexcept { return added_.load(); }

 private:
  void append(std::unique_ptr<queued_task> work, bool may_move) noexcept {
    work->stamp = ++stamp_;
    (may_move ? movable_ : fixed_).append(std::move(work));
  }

  mutable biased_lock lock_;
  task_line fixed_;
  task_line movable_;
  std::uint64_t stamp_ = 0;
  std::atomic<std::uint64_t> added_{0};
  std::atomic<std::uint64_t> reserved_{0};
};

}  // namespace odeon::detail
