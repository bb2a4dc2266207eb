#include "scheduler/standby.hpp"

#include <algorithm>
#include <caf/actor_registry.hpp>
#include <condition_variable>
#include <mutex>

#include "caf/thread_state.hpp"
#include "scheduler/scheduler.hpp"
#include "scheduler/stand_ins.hpp"

namespace odeon::detail {
namespace {

/// Rare enough to cost an idle rank nothing.
constexpr duration between_looks = std::chrono::milliseconds{100};
/// A worker that only meets a held lock has gone on by then.
constexpr duration until_second_look = std::chrono::milliseconds{5};
constexpr duration between_polls = std::chrono::microseconds{200};

bool all_workers_are_blocked(scheduler& pool) {
  if (pool.sleepers().any_asleep() && pool.sleepers().has_watcher()) return false;
  return std::ranges::all_of(pool.workers(), [](const auto& each) {
    return is_blocked(state_of_thread(each->thread_id()));
  });
}

/// Adds to the census the actors that wait for their first turn.
void meet_queued_actors(scheduler& pool) {
  std::vector<runnable*> queued;
  for (const auto& each : pool.workers())
    while (runnable* const actor = each->jobs().give_up_actor()) queued.push_back(actor);
  for (runnable* const job : queued) {
    if (!has_started(*actor_of(*job))) pool.actors().census().add(*actor_of(*job));
    pool.requeue(job);
  }
}

/// CAF counts a scoped actor, and the census never meets it.
bool may_have_scoped_actor(scheduler& pool) {
  const auto has_stranger = [&] {
    return pool.system().registry().running() > pool.actors().census().count();
  };
  if (!has_stranger()) return false;
  meet_queued_actors(pool);
  return has_stranger();
}

/// A value that is the same twice only if no worker has run in between. Empty unless each sleeps or
/// is blocked for good.
std::optional<std::uint64_t> blocked_mark(scheduler& pool, const stand_ins& spare) {
  const std::optional<std::uint64_t> of_spare = spare.blocked_mark();
  if (!of_spare) return std::nullopt;
  std::uint64_t mark = *of_spare + pool.actors().detached().turns();
  const auto add = [&](const worker& thread) {
    const bool watches = pool.sleepers().is_watcher(thread.index());
    if (state_of_thread(thread.thread_id()) !=
        (watches ? thread_state::inactive : thread_state::blocked))
      return false;
    const std::optional<std::uint64_t> waits = count_waits_of_thread(thread.thread_id());
    mark += waits.value_or(0);
    return waits.has_value();
  };
  const bool all_wait =
      std::ranges::all_of(pool.workers(), [&](const auto& each) { return add(*each); }) &&
      (pool.dedicated() == nullptr || add(*pool.dedicated()));
  return all_wait ? std::optional{mark} : std::nullopt;
}

/// Empty unless a scoped actor seems to block a worker, and the other workers have nothing to do.
mark_source marks_if_blocked(scheduler& pool, stand_ins& spare) {
  if (pool.idle().idle_mark(false) || !blocked_mark(pool, spare) || !may_have_scoped_actor(pool))
    return nullptr;
  return [&pool, &spare] {
    const bool had_work = all_workers_are_blocked(pool) && spare.serve();
    return had_work ? std::nullopt : blocked_mark(pool, spare);
  };
}

}  // namespace

void stand_by(scheduler& pool, const std::stop_token& stop,
              const std::function<void(const mark_source&)>& on_look) {
  stand_ins spare{pool};
  std::mutex lock;
  std::condition_variable_any bell;
  std::unique_lock guard{lock};
  const auto rest = [&](duration time) {
    return !bell.wait_for(guard, stop, time, [&] { return stop.stop_requested(); });
  };
  while (rest(between_looks)) {
    if (!all_workers_are_blocked(pool) || !rest(until_second_look) ||
        !all_workers_are_blocked(pool) || !may_have_scoped_actor(pool)) {
      on_look(marks_if_blocked(pool, spare));
      continue;
    }
    // A program that has blocked once is likely to block again at once.
    time_point last_look = pool.now();
    for (time_point needed = pool.now(); pool.now() - needed < between_looks;) {
      const bool is_needed = all_workers_are_blocked(pool);
      if (is_needed) needed = pool.now();
      const bool was_busy = is_needed && spare.serve();
      if (pool.now() - last_look >= between_looks) {
        on_look(marks_if_blocked(pool, spare));
        last_look = pool.now();
      }
      if (!rest(was_busy ? duration{} : between_polls)) return;
    }
  }
}

}  // namespace odeon::detail
