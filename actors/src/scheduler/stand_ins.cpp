#include "scheduler/stand_ins.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>

#include "caf/thread_state.hpp"
#include "scheduler/scheduler.hpp"

namespace odeon::detail {

bool stand_ins::serve() {
  constexpr std::size_t most_threads = 256;
  // Most turns end sooner, and one that blocks is noticed after this long.
  constexpr duration short_turn = std::chrono::microseconds{200};

  // A worker that is blocked on anything but a mailbox has not sent its last batch.
  for (peer_link* link : pool_.net().rank_links()) link->flush();
  for (const link_ref& link : pool_.net().externals().all()) link->flush();
  const bool has_polled = pool_.poll(this_context(), pool_.now(), false);

  std::unique_lock guard{lock_};
  if (is_any_at_work()) {
    bell_.wait_for(guard, short_turn);
    return true;
  }
  runnable* const actor = take_actor();
  if (actor == nullptr) return has_polled;
  auto free = std::ranges::find(all_, nullptr, &stand_in::actor);
  if (free == all_.end()) {
    if (all_.size() == most_threads)
      pool_.fail(
          {errc::overloaded,
           fmt::format("more than {} actors are blocked at once, each on a scoped_actor: use "
                       "request(...).then in an actor",
                       most_threads)});
    free = all_.emplace(all_.end());
    free->thread = std::jthread{[this, &self = *free](const auto& stop) { work(self, stop); }};
  }
  free->actor = actor;
  bell_.notify_all();
  bell_.wait_for(guard, short_turn, [&] { return free->actor == nullptr; });
  return true;
}

runnable* stand_ins::take_actor() {
  const auto& workers = pool_.workers();
  for (std::size_t left = workers.size(); left > 0; --left)
    if (runnable* const actor = workers[next_worker_++ % workers.size()]->jobs().give_up_actor())
      return actor;
  return nullptr;
}

bool stand_ins::is_any_at_work() const {
  return std::ranges::any_of(all_, [](const stand_in& each) {
    const int id = each.running_id.load();
    return each.actor != nullptr && (id == 0 || !is_blocked(state_of_thread(id)));
  });
}

std::optional<std::uint64_t> stand_ins::blocked_mark() const {
  std::uint64_t mark = 0;
  const std::lock_guard guard{lock_};
  for (const stand_in& each : all_) {
    if (each.actor == nullptr) continue;
    const int id = each.running_id.load();
    const std::optional<std::uint64_t> waits =
        id != 0 && state_of_thread(id) == thread_state::blocked ? count_waits_of_thread(id)
                                                                : std::nullopt;
    if (!waits) return std::nullopt;
    mark += *waits;
  }
  return mark;
}

void stand_ins::work(stand_in& self, const std::stop_token& stop) {
  pool_.idle().note_own_thread(::gettid());
  std::unique_lock guard{lock_};
  while (bell_.wait(guard, stop, [&] { return self.actor != nullptr; })) {
    run_queue jobs;
    jobs.push(self.actor);
    guard.unlock();
    self.running_id.store(::gettid());
    const result<> ran = attempt<void>([&] {
      pool_.visit(jobs);
      while (runnable* const unfinished = jobs.pop()) pool_.requeue(unfinished);
      pool_.idle().note_idle_thread();
    });
    if (!ran) pool_.fail(ran.error());
    self.running_id.store(0);
    guard.lock();
    self.actor = nullptr;
    bell_.notify_all();
  }
}

}  // namespace odeon::detail
