#include "scheduler/idleness.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "scheduler/scheduler.hpp"

namespace odeon::detail {

void idleness::enrol(persona_core& persona) {
  const std::lock_guard guard{personas_lock_};
  personas_.push_back(&persona);
}

void idleness::withdraw(persona_core& persona) noexcept {
  {
    const std::lock_guard guard{personas_lock_};
    posted_to_withdrawn_ += persona.posted();
    std::erase(personas_, &persona);
  }
  note_idle_thread();
}

std::optional<std::uint64_t> idleness::jobs_mark(bool strictly) const {
  // What has finished is read before what was added, so a job cannot be seen to end but not begin.
  std::uint64_t finished = finished_outside.load();
  for (const auto& each : owner_.workers()) finished += each->counts.finished.load();
  if (!strictly) finished += owner_.held_back().parked();
  if (const task_source* source = owner_.tasks()) finished += source->ended();
  std::uint64_t added = enqueued_outside.load();
  for (const auto& each : owner_.workers()) added += each->counts.enqueued.load();
  if (const task_source* source = owner_.tasks()) added += source->added();
  return added == finished ? std::optional{added} : std::nullopt;
}

std::optional<std::uint64_t> idleness::idle_mark(bool strictly) const {
  const std::optional<std::uint64_t> jobs = jobs_mark(strictly);
  if (!jobs || owner_.actor().has_mail()) return std::nullopt;
  std::uint64_t added = *jobs + owner_.actors().detached().turns();
  const std::lock_guard guard{personas_lock_};
  added += posted_to_withdrawn_;
  for (const persona_core* persona : personas_) {
    added += persona->posted();
    if (!persona->is_idle() && (strictly || !is_stranded(*persona))) return std::nullopt;
  }
  return added;
}

std::optional<std::uint64_t> idleness::background_mark() {
  constexpr duration look_again = std::chrono::microseconds{500};
  if (owner_.timers().count(timer_use::stream) != 0) return std::nullopt;
  const std::optional<std::uint64_t> mark =
      owner_.actors().threads().idle_mark(owner_.actors().detached().count_running());
  // Nothing announces that such a thread has come to rest, but a timer makes the watches look.
  if (!mark && !has_planned_look_.exchange(true))
    owner_.timers().add(owner_.now() + look_again, timer_use::upkeep,
                        [this] { has_planned_look_.store(false); });
  return mark;
}

void idleness::describe_activity(std::vector<std::string>& busy) {
  const std::size_t before = busy.size();
  if (std::string actors = owner_.actors().census().describe_busy(); !actors.empty())
    busy.push_back(std::move(actors));
  if (const task_source* const source = owner_.tasks()) {
    const std::uint64_t ended = std::exchange(tasks_seen_ended_, source->ended());
    if (source->added() != ended) busy.emplace_back("forked tasks");
  }
  if (busy.size() == before && !jobs_mark(false)) busy.emplace_back("a call on a worker");
  if (owner_.timers().count(timer_use::stream) != 0) busy.emplace_back("a stream");
  if (!owner_.actors().threads().idle_mark(owner_.actors().detached().count_running()))
    busy.emplace_back("a detached or blocking actor");
  if (const std::size_t sleeps = owner_.timers().count(timer_use::sleep); sleeps != 0)
    busy.push_back(fmt::format("{} task in sleep", sleeps));
  const std::lock_guard guard{personas_lock_};
  for (const persona_core* persona : personas_)
    if (is_stranded(*persona))
      busy.push_back("callbacks on the persona '" + persona->name() + "', which no thread holds");
}

void idleness::describe_leftovers(std::vector<std::string>& left) const {
  const std::lock_guard guard{personas_lock_};
  for (const persona_core* persona : personas_)
    if (persona->awaits_behavior.load())
      left.push_back("a message to the persona '" + persona->name() + "', which has no behavior");
}

bool idleness::is_stranded(const persona_core& persona) const noexcept {
  return &persona != &owner_.own_persona().core() && !persona.locked() && !persona.is_idle();
}

void idleness::describe_waits(std::vector<std::string>& waits) const {
  const std::lock_guard guard{personas_lock_};
  for (const persona_core* persona : personas_)
    if (is_stranded(*persona))
      waits.push_back("a thread to hold the persona '" + persona->name() + "'");
}

void idleness::note_own_thread(int id) {
  const std::lock_guard guard{threads_lock_};
  own_threads_.push_back(id);
}

bool idleness::is_own_thread(int id) const {
  const std::lock_guard guard{threads_lock_};
  return std::ranges::count(own_threads_, id) != 0;
}

void idleness::add_watch(std::function<bool()> watch) {
  const std::lock_guard guard{watches_lock_};
  if (owner_.is_stopping()) return;
  watches_.push_back(std::move(watch));
  has_watches_.store(true);
}

void idleness::drop_watches() {
  std::vector<std::function<bool()>> dropped;
  const std::lock_guard guard{watches_lock_};
  dropped.swap(watches_);
}

void idleness::run_watches() {
  // The lock also orders two threads that finish at once: the second sees that the first has.
  const std::lock_guard guard{watches_lock_};
  std::erase_if(watches_, [](const auto& watch) { return watch(); });
  has_watches_.store(!watches_.empty());
}

}  // namespace odeon::detail
