#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "odeon/actors/detail/scheduler/task_source.hpp"
#include "tasks/short_loops.hpp"
#include "tasks/task_queue.hpp"
#include "tasks/task_trade.hpp"

namespace odeon::detail {

/// A rank's unstarted tasks, in a queue for each worker. Any thread may call it.
class task_pool final : public task_source {
 public:
  task_pool(runtime& face, int workers, const std::vector<std::vector<int>>& neighbours);

  static task_pool& of(runtime& face) noexcept;

  void attach(actor_rank& host);
  /// Once no worker runs: drops what is queued, and whatever comes later.
  void close() noexcept;

  [[nodiscard]] runtime& face() const noexcept { return face_; }
  [[nodiscard]] actor_rank& host() const noexcept { return *host_; }
  [[nodiscard]] task_trade& trade() noexcept { return trade_; }
  [[nodiscard]] short_loop_table& short_loops() noexcept { return short_loops_; }
  [[nodiscard]] int this_worker() const noexcept;
  /// At least 1.
  [[nodiscard]] std::size_t workers() const noexcept { return benches_.size(); }

  /// As `enqueue_task`.
  void push(std::unique_ptr<queued_task>& work, bool may_move);

  /// As `task_queue::reserve_next`, for the calling thread's.
  void reserve_next() noexcept;
  /// These two are for a running task that works for many turns. The first gives how many tasks'
  /// work this one may do. The second ends it, and runs the task again.
  [[nodiscard]] int longest_turn() const noexcept;
  void resume_later(queued_task& unfinished) noexcept;
  /// As `leave_scope`.
  void leave(scope_core& within) noexcept;

  /// How many tasks could go to other ranks, and still leave each worker one.
  [[nodiscard]] std::size_t surplus() const noexcept;
  /// The caller must count those that it takes as `ended`.
  [[nodiscard]] task_list take_movable(std::size_t most);
  void count_ended(std::uint64_t tasks) noexcept { ended_.fetch_add(tasks); }

  bool find(int worker, bool may_steal) override;
  void run(int worker, int most, time_point start) override;
  [[nodiscard]] bool has_any() const override;
  [[nodiscard]] std::uint64_t added() const override;
  [[nodiscard]] std::uint64_t ended() const override { return ended_.load(); }
  void add_counts(statistics& sum) const override;

 private:
  /// Counts of a scope that a worker has in hand during one turn. Its tasks fork and end on them,
  /// and so leave the scope's own count, which all workers share, alone.
  struct allowance {
    void give_back() noexcept;

    scope_core* of = nullptr;
    std::int64_t left = 0;
  };

  struct bench {
    task_queue queue;
    std::vector<int> neighbours;
    /// Whether it is inside a task.
    alignas(64) std::atomic<bool> is_working{false};
    std::atomic<int> longest_turn{1};
    std::atomic<bool> ends_turn{false};
    std::atomic<std::uint64_t> started{0};
    /// The worker's own.
    allowance* in_hand = nullptr;
    std::uint64_t last_spared = 0;
    unsigned looks_to_skip = 0;
  };

  void activate() noexcept;
  void refuse(queued_task& work) noexcept;

  runtime& face_;
  actor_rank* host_ = nullptr;
  const progress_engine* engine_ = nullptr;
  std::vector<bench> benches_;
  std::atomic<bool> is_active_{false};
  std::atomic<bool> is_closed_{false};
  task_trade trade_{*this};
  alignas(64) short_loop_table short_loops_;

  alignas(64) std::atomic<std::uint64_t> ended_{0};
  std::atomic<std::uint64_t> stolen_{0};
  std::atomic<std::size_t> next_bench_{0};
};

}  // namespace odeon::detail
