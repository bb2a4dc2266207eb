#include "odeon/runtime/detail/tasks/loop_core.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <mutex>

#include "odeon/runtime/runtime.hpp"
#include "tasks/scope_core.hpp"
#include "tasks/task_pool.hpp"
#include "tasks/turn_timer.hpp"

namespace odeon::detail {
namespace {

using std::chrono::nanoseconds;

/// Of blocks that Odeon has sized. Fewer would leave workers idle at the end.
constexpr std::int64_t blocks_for_a_worker = 16;
/// A second worker would cost a shorter loop more than it saves.
constexpr duration shortest_shared_loop = nanoseconds{1500};
/// Taking blocks then costs about a hundredth of their time.
constexpr duration shortest_batch = nanoseconds{4000};
/// Blocks that turn out slow after all are lost to the other workers.
constexpr std::uint64_t longest_batch = 8;

}  // namespace

std::int64_t grain_of(task_place at, const index_range& range, bool moves) {
  constexpr std::int64_t tasks_for_a_worker = 64;
  constexpr std::int64_t longest_block = 8192;
  std::int64_t size = 0;
  if (range.grain < 0 || range.last < range.first ||
      __builtin_sub_overflow(range.last, range.first, &size))
    throw error{errc::invalid_argument,
                fmt::format("a loop cannot go from {} to {} in grains of {}", range.first,
                            range.last, range.grain)};
  if (range.grain != 0) return range.grain;
  const auto workers = static_cast<std::int64_t>(at.pool->workers());
  if (moves) return size / (workers * at.face().size() * tasks_for_a_worker) + 1;
  return std::min(size / (workers * blocks_for_a_worker) + 1, longest_block);
}

// NOLINTNEXTLINE(*-member-init): nobody reads the padding.
loop_core::loop_core(task_place at, const index_range& range)
    : at_{at}, held_{at}, range_{range}, shares_(at.pool->workers()) {
  const std::int64_t grain = grain_of(at, range, false);
  // Until the shortest block is no longer than the grain. The longest may be one index more.
  while (size() >> depth_ > grain) ++depth_;
  // With a grain of 1 that would be twice as long. Some blocks are empty instead.
  if (grain == 1 && blocks() < static_cast<std::uint64_t>(size())) ++depth_;
  // A vector that is loaded from such a place does not span two cache lines.
  constexpr std::int64_t aligned = 8;
  if (range.grain == 0 && size() >> depth_ >= 3 * aligned) unit_ = aligned;
  unfinished_.store(blocks(), std::memory_order_relaxed);
  const std::uint64_t workers = shares_.size();
  const auto start_of = [&](std::uint64_t worker) {
    return blocks() / workers * worker + blocks() % workers * worker / workers;
  };
  for (std::uint64_t worker = 0; share & each : shares_) {
    each.next.store(start_of(worker), std::memory_order_relaxed);
    each.end.store(start_of(++worker), std::memory_order_relaxed);
  }
}

void loop_core::start(std::unique_ptr<loop_core> loop) noexcept {
  loop_core& started = *loop.release();
  task_pool& pool = *started.at_.pool;
  // If it is slow this time, the other workers are late by one block. So it must have many.
  const bool starts_alone = started.blocks() >= pool.workers() * blocks_for_a_worker &&
                            pool.short_loops().has(typeid(started), started.size());
  if (starts_alone) pool.reserve_next();
  started.add_hand();
  if (!starts_alone) started.add_hand();
  started.release();
}

void loop_core::release() noexcept {
  if (references_.fetch_sub(1) == 1) delete this;
}

/// There is one for each worker at most. Those that start add the others.
void loop_core::add_hand() noexcept {
  const std::uint64_t most = std::min<std::uint64_t>(shares_.size(), blocks());
  if (hands_made_.load() >= most || hands_made_.fetch_add(1) >= most) return;
  try {
    std::unique_ptr<queued_task> made = make_hand();
    enqueue_task(made, false);
  } catch (...) {
    count(fail(to_error(std::current_exception())));
  }
}

bool loop_core::take(std::size_t worker, std::uint64_t most, batch& taken) noexcept {
  share& own = shares_[worker];
  for (taken.blocks = 0; taken.blocks == 0;) {
    if (own.size() == 0 && !steal(worker)) return false;
    const std::lock_guard guard{own.lock};
    taken.first_block = own.next.load(std::memory_order_relaxed);
    const std::uint64_t alignment = std::uint64_t{1} << std::countr_zero(taken.first_block | most);
    taken.blocks = std::min(alignment, std::bit_floor(own.size()));
    own.next.store(taken.first_block + taken.blocks, std::memory_order_relaxed);
  }
  taken.first = range_.first;
  taken.last = range_.last;
  for (std::uint64_t half = blocks() / 2; half >= taken.blocks; half /= 2) {
    const std::int64_t cut = middle(taken.first, taken.last);
    const bool is_upper = (taken.first_block & half) != 0;
    taken.first = is_upper ? cut : taken.first;
    taken.last = is_upper ? taken.last : cut;
  }
  return true;
}

bool loop_core::steal(std::size_t worker) noexcept {
  share& own = shares_[worker];
  for (std::size_t step = 1; step < shares_.size(); ++step) {
    share& victim = shares_[(worker + step) % shares_.size()];
    if (victim.size() == 0) continue;
    // In one order, since two workers may steal from each other.
    const std::lock_guard first{std::min(&own, &victim)->lock};
    const std::lock_guard second{std::max(&own, &victim)->lock};
    if (victim.size() == 0) continue;
    const std::uint64_t end = victim.end.load(std::memory_order_relaxed);
    const bool is_alone = hands_made_.load(std::memory_order_relaxed) == 1;
    const std::uint64_t cut = end - (is_alone ? victim.size() : (victim.size() + 1) / 2);
    victim.end.store(cut, std::memory_order_relaxed);
    own.next.store(cut, std::memory_order_relaxed);
    own.end.store(end, std::memory_order_relaxed);
    return true;
  }
  return false;
}

std::uint64_t loop_core::fail(const error& cause) noexcept {
  if (const std::lock_guard guard{lock_}; status_) status_ = cause;
  has_failed_.store(true);
  std::uint64_t taken = 0;
  for (share& each : shares_) {
    const std::lock_guard guard{each.lock};
    taken += each.size();
    each.next.store(each.end.load(std::memory_order_relaxed), std::memory_order_relaxed);
  }
  return taken;
}

void loop_core::count(std::uint64_t blocks) noexcept {
  if (blocks == 0 || unfinished_.fetch_sub(blocks) != blocks) return;
  finish(has_failed_.load() ? status_ : result<>{});
  held_.reset();
}

loop_core::hand::hand(loop_core& loop) noexcept : loop_{loop} {
  where = {loop.at_.pool};
  loop.references_.fetch_add(1, std::memory_order_relaxed);
}

loop_core::hand::~hand() {
  loop_.release();
}

void loop_core::hand::plan(duration taken) noexcept {
  // No time passes in a simulation.
  const bool is_quick = taken > duration::zero() && taken < shortest_batch;
  if (is_quick)
    most_at_once_ =
        std::min(std::bit_floor(static_cast<std::uint64_t>(shortest_batch / taken)), longest_batch);
  if (is_quick && taken < shortest_shared_loop) return;
  where.pool->short_loops().note(typeid(loop_), loop_.size(), false);
  loop_.add_hand();
}

bool loop_core::hand::run_batches() {
  const auto worker = static_cast<std::size_t>(std::max(where.pool->this_worker(), 0));
  const clock& time = where.host().net().time();
  turn_timer timer{time, time.now()};
  int left_in_turn = where.pool->longest_turn();
  // Of the first block, until the next reading of the clock.
  duration first_time{};
  for (batch next{}; loop_.take(worker, most_at_once_, next);) {
    const bool is_first = std::exchange(blocks_done_, blocks_done_ + next.blocks) == 0;
    if (const scope_core* const within = loop_.at_.within;
        within != nullptr && within->has_failed()) [[unlikely]]
      throw error{within->cause()};
    if (loop_.has_failed_.load()) [[unlikely]]
      throw error{loop_.status_.error()};
    // The workers call each other along a tree.
    if (is_first && loop_.hands_made_.load() > 1) {
      loop_.add_hand();
      loop_.add_hand();
    }
    run_batch(next);
    const bool is_over = timer.is_over();
    if (is_first) {
      plan(first_time = timer.elapsed());
    } else if (first_time != duration::zero() && timer.elapsed() != first_time) {
      // The first block has also waited for cache lines, so the later ones tell more.
      const auto per_block = static_cast<double>((timer.elapsed() - first_time).count()) /
                             static_cast<double>(blocks_done_ - 1);
      const bool is_short = per_block * static_cast<double>(loop_.blocks()) <
                            static_cast<double>(shortest_shared_loop.count());
      where.pool->short_loops().note(typeid(loop_), loop_.size(), is_short);
      if (!is_short) loop_.add_hand();
      first_time = {};
    }
    if (is_over || --left_in_turn == 0) [[unlikely]] {
      if (timer.is_slow()) most_at_once_ = 1;
      loop_.add_hand();
      return false;
    }
  }
  return true;
}

void loop_core::hand::run() noexcept {
  try {
    if (!run_batches()) return where.pool->resume_later(*this);
    if (blocks_done_ != 0) hand_in();
  } catch (...) {
    const error cause = to_error(std::current_exception());
    blocks_done_ += loop_.fail(cause);
    // Its blocks are not counted yet, so the loop still holds the scope.
    loop_.at_.fail(cause);
  }
  put_down();
  loop_.count(blocks_done_);
  end_task(this);
}

void loop_core::hand::drop(const error& cause) noexcept {
  put_down();
  loop_.count(blocks_done_ + loop_.fail(cause));
}

}  // namespace odeon::detail
