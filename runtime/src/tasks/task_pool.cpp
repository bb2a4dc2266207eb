#include "tasks/task_pool.hpp"

#include <algorithm>

#include "odeon/actors/statistics.hpp"
#include "odeon/runtime/runtime.hpp"
#include "tasks/scope_core.hpp"
#include "tasks/turn_timer.hpp"

namespace odeon::detail {

task_pool::task_pool(runtime& face, int workers, const std::vector<std::vector<int>>& neighbours)
    : face_{face}, benches_(static_cast<std::size_t>(std::max(workers, 1))) {
  for (std::size_t own = 0; own < benches_.size(); ++own) {
    if (own < neighbours.size()) benches_[own].neighbours = neighbours[own];
    for (std::size_t step = benches_[own].neighbours.size() + 1; step < benches_.size(); ++step)
      benches_[own].neighbours.push_back(static_cast<int>((own + step) % benches_.size()));
  }
}

task_pool& task_pool::of(runtime& face) noexcept {
  return *face.tasks_.pool;
}

void task_pool::attach(actor_rank& host) {
  host_ = &host;
  engine_ = &host.engine();
  trade_.attach(host);
}

void task_pool::close() noexcept {
  is_closed_.store(true);
  trade_.close();
  for (bench& each : benches_) {
    while (const std::unique_ptr<queued_task> work = each.queue.pop()) {
      const scope_hold held{work->where, std::adopt_lock};
      refuse(*work);
    }
  }
}

void task_pool::refuse(queued_task& work) noexcept {
  const error cause{errc::shutdown, "the runtime closed before the task could start"};
  work.where.fail(cause);
  work.drop(cause);
}

int task_pool::this_worker() const noexcept {
  const context* const thread = current_context;
  return thread != nullptr && thread->worker != nullptr && thread->starter == engine_
             ? thread->worker_index
             : -1;
}

/// A program that forks nothing costs the workers nothing.
[[gnu::cold]] void task_pool::activate() noexcept {
  host_->take_tasks_from(*this);
  is_active_.store(true);
}

void task_pool::push(std::unique_ptr<queued_task>& work, bool may_move) {
  constexpr std::int64_t allowance_size = 64;
  if (is_closed_.load(std::memory_order_relaxed)) [[unlikely]]
    return refuse(*work);
  if (!is_active_.load(std::memory_order_acquire)) [[unlikely]]
    activate();
  const int worker = this_worker();
  bench& own = benches_[worker >= 0 ? static_cast<std::size_t>(worker)
                                    : next_bench_.fetch_add(1) % benches_.size()];
  if (scope_core* const within = work->where.within) {
    allowance* const counts = worker >= 0 ? own.in_hand : nullptr;
    if (counts == nullptr || counts->of != within) {
      within->retain();
    } else if (--counts->left < 0) {
      within->retain(allowance_size);
      counts->left += allowance_size;
    }
  }
  own.queue.push(std::move(work), may_move);
  if (worker < 0 || benches_.size() > 1) host_->offer_work();
}

bool task_pool::find(int worker, bool may_steal) {
  constexpr unsigned looks_after_sparing = 32;
  bench& own = benches_[static_cast<std::size_t>(std::max(worker, 0))];
  if (own.queue.size() != 0) return true;
  if (!may_steal) return false;
  if (own.looks_to_skip != 0) {
    --own.looks_to_skip;
    return false;
  }
  for (const int other : own.neighbours) {
    task_queue& victim = benches_[static_cast<std::size_t>(other)].queue;
    // A short task is left to its worker, unless it is still there a little later.
    if (const std::uint64_t number = victim.reserved();
        number != 0 && std::exchange(own.last_spared, number) != number) {
      own.looks_to_skip = looks_after_sparing;
    } else if (const std::size_t taken = own.queue.steal_from(victim)) {
      own.looks_to_skip = 0;
      stolen_.fetch_add(taken, std::memory_order_relaxed);
      return true;
    }
  }
  trade_.ask_for_more();
  return false;
}

void task_pool::reserve_next() noexcept {
  if (const int worker = this_worker(); worker >= 0)
    benches_[static_cast<std::size_t>(worker)].queue.reserve_next();
}

int task_pool::longest_turn() const noexcept {
  return benches_[static_cast<std::size_t>(std::max(this_worker(), 0))].longest_turn.load();
}

void task_pool::resume_later(queued_task& unfinished) noexcept {
  bench& own = benches_[static_cast<std::size_t>(std::max(this_worker(), 0))];
  own.queue.push(std::unique_ptr<queued_task>{&unfinished}, false);
  own.ends_turn.store(true, std::memory_order_relaxed);
}

void task_pool::leave(scope_core& within) noexcept {
  const int worker = this_worker();
  allowance* const counts =
      worker >= 0 ? benches_[static_cast<std::size_t>(worker)].in_hand : nullptr;
  counts != nullptr && counts->of == &within ? void(++counts->left) : within.release();
}

void task_pool::allowance::give_back() noexcept {
  if (left != 0) of->release(std::exchange(left, 0));
  of = nullptr;
}

void task_pool::run(int worker, int most, time_point start) {
  constexpr std::size_t continuations_between_tasks = 64;
  bench& own = benches_[static_cast<std::size_t>(std::max(worker, 0))];
  executor& here = this_executor();
  // Its next turn sends what the tasks have staged.
  here.wake();
  allowance counts;
  if (worker >= 0) own.in_hand = &counts;
  own.longest_turn.store(most, std::memory_order_relaxed);
  own.ends_turn.store(false, std::memory_order_relaxed);
  turn_timer timer{host_->net().time(), start};
  std::uint64_t taken = 0;
  std::uint64_t started = 0;
  do {
    if (trade_.has_demand() && own.queue.movable() != 0) [[unlikely]] {
      own.is_working.store(false, std::memory_order_relaxed);
      trade_.meet_demand();
    }
    std::unique_ptr<queued_task> next = own.queue.pop();
    if (!next) break;
    own.is_working.store(true, std::memory_order_relaxed);
    ++taken;
    scope_core* const within = next->where.within;
    if (within != counts.of) counts.give_back();
    counts.of = within;
    if (within != nullptr && within->has_failed()) [[unlikely]] {
      next->drop(within->cause());
      end_task(next.release());
    } else {
      next.release()->run();
      ++started;
    }
    // Whoever waited for it goes on first, or else finished work would pile up.
    if (here.has_ready()) {
      counts.give_back();
      here.run_ready(continuations_between_tasks);
      if (here.has_ready()) break;
    }
  } while (--most > 0 && own.queue.size() != 0 && !own.ends_turn.load(std::memory_order_relaxed) &&
           !timer.is_over());
  own.is_working.store(false, std::memory_order_relaxed);
  if (worker >= 0) own.in_hand = nullptr;
  counts.give_back();
  own.started.fetch_add(started, std::memory_order_relaxed);
  count_ended(taken);
}

std::size_t task_pool::surplus() const noexcept {
  std::size_t load = 0;
  std::size_t movable = 0;
  for (const bench& each : benches_) {
    load += each.queue.size() + (each.is_working.load(std::memory_order_relaxed) ? 1 : 0);
    movable += each.queue.movable();
  }
  return movable == 0 || load <= benches_.size() ? 0 : load - benches_.size();
}

task_list task_pool::take_movable(std::size_t most) {
  task_list taken;
  while (taken.size() < most) {
    task_queue& fullest = std::ranges::max_element(benches_, {}, [](const bench& each) {
                            return each.queue.movable();
                          })->queue;
    if (fullest.movable() == 0) break;
    fullest.give_movable(std::min(most - taken.size(), (fullest.size() + 1) / 2), taken);
  }
  return taken;
}

bool task_pool::has_any() const {
  return std::ranges::any_of(benches_, [](const bench& each) { return each.queue.has_any(); });
}

std::uint64_t task_pool::added() const {
  std::uint64_t sum = 0;
  for (const bench& each : benches_) sum += each.queue.added();
  return sum;
}

void task_pool::add_counts(statistics& sum) const {
  for (const bench& each : benches_) sum.tasks += each.started.load();
  sum.tasks_stolen = stolen_.load();
  sum.tasks_lent = trade_.lent();
}

actor_rank& task_place::host() const noexcept {
  return pool->host();
}

runtime& task_place::face() const noexcept {
  return pool->face();
}

void enqueue_task(std::unique_ptr<queued_task>& work, bool may_move) {
  work->where.pool->push(work, may_move);
}

void leave_scope(task_place where) noexcept {
  where.pool->leave(*where.within);
}

}  // namespace odeon::detail
