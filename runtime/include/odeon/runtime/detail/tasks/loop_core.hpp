#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "odeon/fabric/detail/base/processor.hpp"
#include "odeon/fabric/detail/base/spin_lock.hpp"
#include "odeon/runtime/tasks.hpp"

namespace odeon::detail {

/// The grain that a loop uses. Throws `errc::invalid_argument` for a range that makes no sense.
std::int64_t grain_of(task_place at, const index_range& range, bool moves);

/// Where every loop cuts a range that is longer than its grain: at a multiple of `unit`, which is a
/// power of two.
constexpr std::int64_t middle_of(std::int64_t first, std::int64_t last,
                                 std::int64_t unit = 1) noexcept {
  return (first + (last - first) / 2) & -unit;
}

/// Shares a loop among the workers of one rank, with no task for each part of it.
///
/// The range is halved down to a power of two of *blocks*. Each worker has an equal share of those,
/// the same in every loop, so that it finds its data in its cache. It takes them from the front,
/// several at once if they are quick. A worker that has none left takes half of what another has.
class loop_core : public recycled {
 public:
  /// The blocks of one subtree of the halving.
  struct batch {
    std::uint64_t first_block;
    std::uint64_t blocks;
    std::int64_t first;
    std::int64_t last;
  };

  /// One worker's work on the loop. Its batches come in any order.
  class hand : public queued_task {
   public:
    ~hand() override;

    void run() noexcept final;
    void drop(const error& cause) noexcept final;
    bool lend(int /*rank*/, const task_ticket& /*ticket*/) noexcept final { return false; }

   protected:
    explicit hand(loop_core& loop) noexcept;

    [[nodiscard]] loop_core& loop() const noexcept { return loop_; }
    virtual void run_batch(const batch& next) = 0;
    /// After its last block, if it has had any and none has failed.
    virtual void hand_in() = 0;
    /// In any case, before the loop can end: frees what it has of the program's.
    virtual void put_down() noexcept = 0;

   private:
    /// Returns false if the turn is over first.
    [[nodiscard]] bool run_batches();
    /// Judges the loop by the time of its own first block.
    void plan(duration taken) noexcept;

    loop_core& loop_;
    std::uint64_t blocks_done_ = 0;
    std::uint64_t most_at_once_ = 1;
  };

  /// It then lives as long as it has hands.
  static void start(std::unique_ptr<loop_core> loop) noexcept;

  virtual ~loop_core() = default;

 protected:
  /// Throws as `grain_of`, and if the scope has ended.
  loop_core(task_place at, const index_range& range);

  [[nodiscard]] task_place where() const noexcept { return at_; }
  /// 0 if the program has given none. A block is then not cut, and may be summed in any grouping.
  [[nodiscard]] std::int64_t given_grain() const noexcept { return range_.grain; }
  [[nodiscard]] std::int64_t middle(std::int64_t first, std::int64_t last) const noexcept {
    return middle_of(first, last, unit_);
  }

  [[nodiscard]] virtual std::unique_ptr<queued_task> make_hand() = 0;
  /// Once no block runs any more.
  virtual void finish(result<>&& status) noexcept = 0;

  /// For `hand_in`.
  spin_lock lock_;

 private:
  /// Blocks that nobody has taken. The padding keeps two of them off one cache line.
  struct share {
    [[nodiscard]] std::uint64_t size() const noexcept {
      return end.load(std::memory_order_relaxed) - next.load(std::memory_order_relaxed);
    }

    std::array<std::byte, fabric::cache_line> padding;
    /// These two change under the lock. Without it they are a hint.
    std::atomic<std::uint64_t> next{0};
    std::atomic<std::uint64_t> end{0};
    spin_lock lock;
  };

  void add_hand() noexcept;
  /// False if no block is left.
  [[nodiscard]] bool take(std::size_t worker, std::uint64_t most, batch& taken) noexcept;
  [[nodiscard]] bool steal(std::size_t worker) noexcept;
  [[nodiscard]] std::uint64_t blocks() const noexcept { return std::uint64_t{1} << depth_; }
  [[nodiscard]] std::int64_t size() const noexcept { return range_.last - range_.first; }
  /// Keeps the first cause, and takes all blocks that are left. Gives how many.
  [[nodiscard]] std::uint64_t fail(const error& cause) noexcept;
  /// Those blocks have been run or left out. The last one finishes the loop.
  void count(std::uint64_t blocks) noexcept;
  void release() noexcept;

  task_place at_;
  /// Until it finishes. Its hands are in no scope, since a spare one may wait for longer.
  std::optional<scope_hold> held_;
  index_range range_;
  int depth_ = 0;
  std::int64_t unit_ = 1;
  std::vector<share, recycling_allocator<share>> shares_;
  std::atomic<bool> has_failed_{false};
  /// Under `lock_`.
  result<> status_;
  [[maybe_unused]] std::array<std::byte, fabric::cache_line> padding_;
  std::atomic<std::uint64_t> unfinished_{0};
  std::atomic<std::size_t> hands_made_{0};
  std::atomic<std::size_t> references_{1};
};

}  // namespace odeon::detail
