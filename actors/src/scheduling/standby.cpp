#include "scheduling/standby.hpp"

#include <algorithm>
#include <caf/actor_registry.hpp>
#include <condition_variable>
#include <mutex>

#include "scheduling/scheduler.hpp"
#include "scheduling/thread_state.hpp"

namespace odeon::detail {
namespace {

/// Rare enough to cost an idle rank nothing.
constexpr duration between_looks = std::chrono::milliseconds{100};
/// A worker that only meets a held lock has gone on by then.
constexpr duration until_second_look = std::chrono::milliseconds{5};
constexpr duration between_polls = std::chrono::microseconds{200};
constexpr duration until_warning = std::chrono::seconds{5};

bool all_workers_are_blocked(scheduler& pool) {
  if (pool.sleepers().any_asleep() && pool.sleepers().has_watcher()) return false;
  return std::ranges::all_of(pool.workers(), [](const auto& each) {
    return state_of_thread(each->thread_id()) == thread_state::blocked;
  });
}

/// CAF counts a scoped actor, and the census never meets it.
bool may_have_scoped_actor(scheduler& pool) {
  const auto has_stranger = [&] {
    return pool.system().registry().running() > pool.census().count();
  };
  if (!has_stranger()) return false;
  pool.meet_queued_actors();
  return has_stranger();
}

}  // namespace

void stand_by(scheduler& pool, const std::stop_token& stop) {
  std::mutex lock;
  std::condition_variable_any bell;
  std::unique_lock guard{lock};
  const auto rest = [&](duration time) {
    return !bell.wait_for(guard, stop, time, [&] { return stop.stop_requested(); });
  };
  bool has_warned = false;
  while (rest(between_looks)) {
    if (!all_workers_are_blocked(pool) || !rest(until_second_look) ||
        !all_workers_are_blocked(pool) || !may_have_scoped_actor(pool))
      continue;
    // A program that has blocked once is likely to block again at once.
    time_point quiet_since = pool.now();
    for (time_point needed = pool.now(); pool.now() - needed < between_looks;) {
      const bool is_needed = all_workers_are_blocked(pool);
      if (is_needed) needed = pool.now();
      const bool was_busy = is_needed && pool.stand_in();
      if (was_busy || !is_needed) quiet_since = pool.now();
      // The search for deadlocks needs the master, which is blocked too.
      if (pool.now() - quiet_since > until_warning && !std::exchange(has_warned, true))
        pool.warn({errc::deadlock,
                   "every worker has been blocked for 5 s with nothing arriving: if a "
                   "scoped_actor waits for a message that cannot come, the job hangs"});
      if (!rest(was_busy ? duration{} : between_polls)) return;
    }
  }
}

}  // namespace odeon::detail
