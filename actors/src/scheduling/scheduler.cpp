#include "scheduling/scheduler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "odeon/qos/detail/engine/recorder.hpp"
#include "scheduling/actor_failures.hpp"
#include "scheduling/actor_host.hpp"
#include "scheduling/actor_turn.hpp"
#include "scheduling/ended_actors.hpp"
#include "scheduling/mailbox.hpp"

namespace odeon::detail {
namespace {

watch_duty duty_of(int worker, const actor_rank_settings& settings) {
  if (settings.mode == scheduler_mode::floating) return watch_duty::shared;
  const bool is_the_programs =
      settings.mode == scheduler_mode::manual && !settings.embedded && worker == 0;
  return is_the_programs ? watch_duty::always : watch_duty::never;
}

}  // namespace

scheduler::scheduler(actor_rank& owner, const actor_rank_settings& settings,
                     std::function<void(const error&)> fail)
    : owner_{owner},
      net_{owner.net()},
      fail_{std::move(fail)},
      oversubscribed_{settings.oversubscribed},
      embedded_{settings.embedded},
      sleepers_{settings.workers, settings.mode == scheduler_mode::floating, net_.endpoint()},
      timers_{[this] { sleepers_.wake_watcher(); }},
      actor_clock_{owner, timers_},
      pacer_{*this, settings.net.limits.soft} {
  recording = net_.recording();
  links = &net_;
  owner.engine_ = this;
  for (int index = 0; index < settings.workers; ++index)
    workers_.push_back(std::make_unique<worker>(*this, index, duty_of(index, settings)));
  host_ = std::make_unique<actor_host>(owner, *this,
                                       node_id_of(owner.rank(), settings.net.self.incarnation));
  system_ = &host_->system();
  persona_ = std::make_unique<persona>(*this, "scheduler");
  core_ = &persona_->core();
  if (settings.mode == scheduler_mode::dedicated) {
    dedicated_ = std::make_unique<worker>(*this, settings.workers, watch_duty::always);
    dedicated_->dedicate(*core_);
  }
}

scheduler::~scheduler() {
  persona_.reset();
  core_ = nullptr;
  host_.reset();
  close_threads();
}

bool scheduler::progress() {
  context& thread = this_context();
  if (thread.called_back)
    throw error{errc::misuse, "progress() was called inside a task, callback or actor"};
  introduce(thread);
  bool busy = poll(thread, time().now());
  busy |= serve_held_personas(thread);
  if (workers_.empty()) {
    busy |= run_shared_jobs();
    busy |= run_shared_tasks();
    busy |= task_executors_.serve(thread);
  }
  flush(thread);
  if (busy) note_idleness();
  return busy;
}

void scheduler::flush(context& thread) {
  for (persona_core* persona : thread.held)
    if (persona->staged) persona->staged->flush(true);
  if (thread.active == core_ && core_->staged) core_->staged->flush(true);
  if (worker* own = worker::current(*this)) own->flush();
}

bool scheduler::run_shared_jobs() {
  if (shared_jobs_.empty()) return false;
  const persona_scope executor = task_executors_.take(*this);
  return executor && visit(shared_jobs_);
}

bool scheduler::visit(run_queue& jobs) {
  worker visitor{*this, -1, watch_duty::never};
  const bool ran = visitor.visit(jobs);
  finished_outside_.fetch_add(visitor.counts.finished.load());
  return ran;
}

bool scheduler::stand_in() {
  // A blocked worker has not sent its last batch.
  for (peer_link* link : net_.rank_links()) link->flush();
  for (const link_ref& link : net_.external_links()) link->flush();
  const bool busy = poll(this_context(), now(), false);
  run_queue jobs;
  for (const auto& each : workers_)
    if (caf::resumable* const actor = each->give_up_actor()) jobs.push(actor);
  const bool ran = visit(jobs);
  while (caf::resumable* const unfinished = jobs.pop()) requeue(unfinished);
  return busy || ran;
}

void scheduler::meet_queued_actors() {
  std::vector<caf::resumable*> queued;
  for (const auto& each : workers_)
    while (caf::resumable* const actor = each->give_up_actor()) queued.push_back(actor);
  for (caf::resumable* const job : queued) {
    auto& actor = static_cast<caf::scheduled_actor&>(*job);
    if (!actor.getf(caf::abstract_actor::is_initialized_flag)) census_.add(actor);
    requeue(job);
  }
}

void scheduler::watch_failures(caf::scheduled_actor& actor) {
  detail::watch_failures(actor);
}

bool scheduler::run_turn(caf::scheduled_actor& actor) {
  constexpr int most_messages = 64;
  request_tracker requests{*unanswered_};
  caf::mailbox_element* message = nullptr;
  return actor_turn{actor, system_->dummy_execution_unit(), actor_clock_, requests, message, *this}
      .run([handled = 0]() mutable { return ++handled == most_messages; });
}

bool scheduler::has_one_way_mail(caf::scheduled_actor& actor) {
  return detail::has_one_way_mail(actor);
}

void scheduler::adopt_detached(caf::local_actor& actor) {
  census_.add_unlaunched(actor);
  if (actor.getf(caf::abstract_actor::is_blocking_flag)) {
    threads().add_blocking(actor);
    return watch_blocking(actor);
  }
  auto& scheduled = static_cast<caf::scheduled_actor&>(actor);
  detail::watch_failures(scheduled);
  detached_.adopt(scheduled);
}

void scheduler::run_exit_handlers(bool begins) {
  if (runs_exit_handlers_.exchange(begins) == begins) return;
  begins ? actor_clock_.resume_sweeps() : census_.wake_ended();
}

actor_threads& scheduler::threads() const noexcept {
  return host_->threads();
}

bool scheduler::run_shared_tasks() {
  constexpr int most_tasks = 256;
  task_source* const source = tasks();
  if (source == nullptr || !source->find(-1, true)) return false;
  const persona_scope held = task_executors_.take(*this);
  if (!held) return false;
  context& thread = this_context();
  const callback_scope inside{thread, thread.held.back()};
  const recorded turn{recording, [] { return happening{activity::tasks, "tasks"}; }};
  source->run(-1, most_tasks, now());
  return true;
}

bool scheduler::has_spare_work() const {
  const task_source* const source = tasks();
  return std::ranges::any_of(workers_, &worker::has_jobs) ||
         (source != nullptr && source->has_any());
}

void scheduler::introduce(context& thread) {
  const auto is_this = [this](const auto& each) {
    return !each.owner_before(seen_life_) && !seen_life_.owner_before(each);
  };
  if (std::ranges::any_of(thread.used, is_this)) return;
  std::erase_if(thread.used, [](const auto& each) { return each.expired(); });
  thread.used.push_back(seen_life_);
}

void scheduler::wake_holder(const persona_core& persona) noexcept {
  if (&persona == core_) {
    sleepers_.wake_watcher();
  } else if (const int holder = persona.holding_worker(); holder >= 0) {
    sleepers_.wake(holder);
  }
}

void scheduler::note_release(const persona_core& persona) noexcept {
  if (!workers_.empty() && workers_.front()->keeps(persona)) {
    // Pairs with the last look of a worker that goes to sleep: the unlock was only a release.
    enqueued_outside_.fetch_add(0);
    sleepers_.wake(0);
  }
  note_idleness();
}

void scheduler::enrol(persona_core& persona) {
  const std::lock_guard guard{personas_lock_};
  personas_.push_back(&persona);
}

void scheduler::withdraw(persona_core& persona) noexcept {
  {
    const std::lock_guard guard{personas_lock_};
    posted_to_withdrawn_ += persona.posted();
    std::erase(personas_, &persona);
  }
  note_idleness();
}

void scheduler::enqueue(caf::resumable* job) {
  if (detached_.wake(*job)) return;
  worker* waker = worker::current(*this);
  if (waker == nullptr || waker->is_visitor()) return enqueue_last(job);
  count_up(waker->counts.enqueued);
  waker->push_next(job);
  sleepers_.offer_work();
}

void scheduler::enqueue_last(caf::resumable* job) {
  enqueued_outside_.fetch_add(1);
  requeue(job);
}

void scheduler::requeue(caf::resumable* job) {
  if (workers_.empty()) return shared_jobs_.push(job);
  worker* target = worker::current(*this);
  if (target == nullptr || target->is_visitor())
    target = workers_[next_queue_.fetch_add(1, std::memory_order_relaxed) % workers_.size()].get();
  target->queue().push(job);
  sleepers_.offer_work();
}

void scheduler::run_leftovers() {
  // Bounded, because a job that has failed may leave actors that keep each other busy.
  constexpr int most_rounds = 1 << 20;
  bool ran = true;
  for (int round = 0; ran && round < most_rounds; ++round) {
    ran = run_shared_jobs();
    for (const auto& each : workers_) ran |= each->run_one();
  }
}

void scheduler::dismiss_visitors() noexcept {
  life_.reset();
  while (!seen_life_.expired()) std::this_thread::yield();
}

void scheduler::close_threads() noexcept {
  task_executors_.close();
  for (const auto& each : workers_) each->close();
  if (dedicated_) dedicated_->close();
}

void scheduler::sleep(int worker, watch_duty duty, const std::function<bool()>& has_own_work) {
  note_idleness();
  // A worker may try many times a millisecond and find work each time, which would fill a trace.
  std::optional<recorded> rest;
  const auto last_look = [&] {
    const bool has_work =
        (worker < std::ssize(workers_) && has_spare_work()) ||
        (duty != watch_duty::never && (!core_->is_idle() || (core_->wanted() && !dedicated_))) ||
        has_own_work();
    if (!has_work) rest.emplace(recording, [] { return happening{activity::sleep, "asleep"}; });
    return has_work;
  };
  sleepers_.sleep(worker, duty, *core_, last_look, [&] {
    const time_point due = timers_.next_due();
    net_.wait(due == time_point::max() ? duration::max()
                                       : std::max(due - time().now(), duration::zero()));
  });
}

void scheduler::stop() noexcept {
  stopping_.store(true);
  for (int worker = 0; worker <= std::ssize(workers_); ++worker) sleepers_.wake(worker);
}

std::optional<std::uint64_t> scheduler::jobs_mark(bool strictly) const {
  // What has finished is read before what was added, so a job cannot be seen to end but not begin.
  std::uint64_t finished = finished_outside_.load();
  for (const auto& each : workers_) finished += each->counts.finished.load();
  if (!strictly) finished += holdback_.parked();
  if (const task_source* source = tasks()) finished += source->ended();
  std::uint64_t added = enqueued_outside_.load();
  for (const auto& each : workers_) added += each->counts.enqueued.load();
  if (const task_source* source = tasks()) added += source->added();
  return added == finished ? std::optional{added} : std::nullopt;
}

std::optional<std::uint64_t> scheduler::idle_mark(bool strictly) const {
  const std::optional<std::uint64_t> jobs = jobs_mark(strictly);
  if (!jobs) return std::nullopt;
  std::uint64_t added = *jobs + detached_.turns();
  const std::lock_guard guard{personas_lock_};
  added += posted_to_withdrawn_;
  for (const persona_core* persona : personas_) {
    added += persona->posted();
    if (!persona->is_idle() && (strictly || !is_stranded(*persona))) return std::nullopt;
  }
  return added;
}

std::optional<std::uint64_t> scheduler::background_mark() {
  constexpr duration look_again = std::chrono::microseconds{500};
  if (timers_.count(timer_use::stream) != 0) return std::nullopt;
  const std::optional<std::uint64_t> mark = threads().idle_mark(detached_.count_running());
  // Nothing announces that such a thread has come to rest, but a timer makes the watches look.
  if (!mark && !has_planned_look_.exchange(true))
    timers_.add(now() + look_again, timer_use::upkeep, [this] { has_planned_look_.store(false); });
  return mark;
}

void scheduler::describe_activity(std::vector<std::string>& busy) {
  const std::size_t before = busy.size();
  if (std::string actors = census_.describe_busy(); !actors.empty())
    busy.push_back(std::move(actors));
  if (const task_source* const source = tasks()) {
    const std::uint64_t ended = std::exchange(tasks_seen_ended_, source->ended());
    if (source->added() != ended) busy.emplace_back("forked tasks");
  }
  if (busy.size() == before && !jobs_mark(false)) busy.emplace_back("a call on a worker");
  if (timers_.count(timer_use::stream) != 0) busy.emplace_back("a stream");
  if (!threads().idle_mark(detached_.count_running()))
    busy.emplace_back("a detached or blocking actor");
  if (const std::size_t sleeps = timers_.count(timer_use::sleep); sleeps != 0)
    busy.push_back(fmt::format("{} task in sleep", sleeps));
  const std::lock_guard guard{personas_lock_};
  for (const persona_core* persona : personas_)
    if (is_stranded(*persona))
      busy.push_back("callbacks on the persona '" + persona->name() + "', which no thread holds");
}

void scheduler::describe_leftovers(std::vector<std::string>& left) const {
  const std::lock_guard guard{personas_lock_};
  for (const persona_core* persona : personas_)
    if (persona->awaits_behavior.load())
      left.push_back("a message to the persona '" + persona->name() + "', which has no behavior");
}

bool scheduler::is_stranded(const persona_core& persona) const noexcept {
  return &persona != core_ && !persona.locked() && !persona.is_idle();
}

void scheduler::describe_waits(std::vector<std::string>& waits) const {
  const std::lock_guard guard{personas_lock_};
  for (const persona_core* persona : personas_)
    if (is_stranded(*persona))
      waits.push_back("a thread to hold the persona '" + persona->name() + "'");
}

void scheduler::watch_idleness(std::function<bool()> watch) {
  const std::lock_guard guard{watches_lock_};
  if (stopping_.load()) return;
  watches_.push_back(std::move(watch));
  watching_idleness_.store(true);
}

void scheduler::drop_idleness_watches() {
  std::vector<std::function<bool()>> dropped;
  const std::lock_guard guard{watches_lock_};
  dropped.swap(watches_);
}

void scheduler::run_idleness_watches() {
  // The lock also orders two threads that finish at once: the second sees that the first has.
  const std::lock_guard guard{watches_lock_};
  std::erase_if(watches_, [](const auto& watch) { return watch(); });
  watching_idleness_.store(!watches_.empty());
}

}  // namespace odeon::detail
