#include "scheduler/worker.hpp"

#include <unistd.h>

#include <caf/scheduled_actor.hpp>
#include <thread>

#include "caf/actor_turn.hpp"
#include "odeon/actors/detail/caf/watched_actor.hpp"
#include "odeon/qos/detail/engine/recorder.hpp"
#include "scheduler/scheduler.hpp"

namespace odeon::detail {
namespace {

using std::chrono::microseconds;

/// How long an actor's turn lasts, and how long a busy worker goes without polling.
constexpr duration time_slice = qos::max_batch_age;

/// An actor with more messages waiting than this runs next again, as if it had been woken.
constexpr std::size_t longest_fair_mailbox = 16;

/// A persona's turn can spawn hundreds of actors, and a pass runs one. So past this many waiting
/// jobs, those that a turn adds are paid for before the next turn.
constexpr std::size_t longest_free_queue = 256;
/// Longer than a round trip on any network that is worth spinning for.
constexpr duration spin_time = microseconds{30};
/// A few times the cost of sleeping and being woken.
constexpr duration time_before_sleep = microseconds{300};
/// Work that comes this rarely is not worth waiting up for.
constexpr duration long_idleness = microseconds{2000};
/// After a frame, an idle worker spends most of the next microsecond or two looking at nothing but
/// this host's rings, since a pass over all its sources takes as long as a message's flight.
constexpr unsigned awaits_after_a_frame = 2;
constexpr unsigned looks_in_an_await = 2048;
/// A frame's work may take this many passes, which need not poll.
constexpr unsigned passes_for_a_frame = 2;
/// While short frames keep coming, other transports and the timers wait for this many.
constexpr unsigned most_frames_between_polls = 16;
/// The clock costs as much as two empty passes.
constexpr unsigned passes_between_readings = 32;
/// It also costs a tenth of a short message. A worker whose work turns slow is this late, once.
constexpr unsigned most_work_between_readings = 8;

/// A job that is no actor is a call for any worker.
happening turn_of(const caf::scheduled_actor* actor) {
  if (actor == nullptr) return {activity::tasks, "call"};
  happening turn{activity::actor, has_ended(*actor) ? "ended actor" : actor->name()};
  turn.id = actor->id();
  return turn;
}

}  // namespace

worker::worker(scheduler& owner, int index, watch_duty duty)
    : owner_{owner},
      engine_{&owner},
      index_{index},
      duty_{duty},
      requests_{owner.actors().unanswered()} {
  thread_.worker = this;
  thread_.worker_index = index;
  thread_.starter = &owner;
}

void worker::keep(persona_core& persona) {
  const context_scope entered{thread_};
  kept_ = &persona;
  hand_over();
}

void worker::dedicate(persona_core& scheduler) {
  const context_scope entered{thread_};
  takes_jobs_ = false;
  thread_.worker = nullptr;
  scheduler.lock();
  scheduler.enter();
}

void worker::close() noexcept {
  const context_scope entered{thread_};
  kept_ = nullptr;
  thread_.close_default_persona();
  while (!thread_.held.empty()) thread_.held.back()->leave();
}

inline bool worker::must_hand_over() const noexcept {
  if (kept_ == nullptr) return false;
  return kept_->held_by(thread_) ? kept_->wanted() : !kept_->wanted() && !kept_->locked();
}

void worker::hand_over() {
  if (kept_->held_by(thread_)) {
    kept_->leave();
  } else if (kept_->try_lock()) {
    kept_->enter();
  }
}

inline void worker::run_or_pass_on(runnable* job) {
  if (!is_left_out(owner_.sharing().gatherer()) || !passes_on(job)) run(job);
}

bool worker::pass(const auto& serve, const auto& take) {
  bool busy = false;
  if (polls_to_skip_ != 0 && now_ - last_poll_ < time_slice) {
    --polls_to_skip_;
  } else if (duty_ != watch_duty::never &&
             (!has_jobs() || now_ - last_poll_ >= time_slice ||
              // While this worker gathers the actors, the others poll, and have the scheduler's
              // lock in their cache.
              (jobs_.streak() == 0 && owner_.sharing().gatherer() != index_))) {
    last_poll_ = now_;
    busy = owner_.poll(thread_, now_);
    if (busy) awaits_left_ = awaits_after_a_frame;
    polls_to_skip_ = busy && has_awaited_ ? passes_for_a_frame : 0;
    frames_since_poll_ = 0;
  }
  if (jobs_owed_ != 0 && has_jobs()) [[unlikely]] {
    --jobs_owed_;
  } else {
    const std::size_t before = std::max(jobs_.queue().size(), longest_free_queue);
    busy |= serve();
    jobs_owed_ = std::max(jobs_.queue().size(), before) - before;
  }

  runnable* job = take();
  if (job == nullptr && !busy && takes_jobs_) job = steal();
  if (must_hand_over()) [[unlikely]]
    hand_over();
  if (job != nullptr) run_or_pass_on(job);
  if (busy || job != nullptr) count_work();
  if (task_source* const tasks = owner_.tasks(); tasks != nullptr && takes_jobs_) [[unlikely]]
    busy |= run_tasks(*tasks, !busy && job == nullptr);

  if (!unflushed_.empty() && (!has_jobs() || now_ - unflushed_since_ >= time_slice)) flush();
  if (busy || job != nullptr) {
    if (!has_jobs()) owner_.idle().note_idle_thread();
    return true;
  }
  return false;
}

bool worker::step(dice& order) {
  const context_scope entered{thread_};
  now_ = owner_.now();
  messages_in_a_turn_ = order.happens(0.5) ? longest_turn : 1 + static_cast<int>(order.below(4));
  return pass([&] { return serve_in_any_order(order); }, [&] { return jobs_.take_any(order); });
}

bool worker::serve_in_any_order(dice& order) {
  const std::size_t count = thread_.held.size();
  const std::size_t first = count > 1 ? order.below(count) : 0;
  bool has_work = false;
  for (std::size_t turn = 0; turn < count; ++turn) {
    // A callback may take or drop a persona.
    const std::size_t index = (first + turn) % count;
    if (index >= thread_.held.size() || !thread_.held[index]->has_work()) continue;
    has_work = true;
    if (order.happens(0.75)) thread_.held[index]->take_turn(thread_);
  }
  return has_work;
}

void worker::work() {
  const context_scope entered{thread_};
  thread_id_.store(::gettid());
  const clock& time = owner_.net().time();
  const duration spin = owner_.oversubscribed() ? duration::zero() : spin_time;
  if (owner_.oversubscribed()) thread_.yields.share_core_with_job();
  duration patience = time_before_sleep;
  time_point idle_since = now_ = time.now();
  const bool has_company = owner_.workers().size() > 1;
  for (unsigned idle_passes = 0; !owner_.is_stopping();) {
    if (has_company && owner_.sharing().is_due(now_)) [[unlikely]]
      review_sharing();
    bool busy = pass([this] { return serve_held_personas(thread_, [this] { found_work(); }); },
                     [this] { return jobs_.take(); });
    // A lone worker has nobody to steal from, and so can spare itself an empty pass.
    if (awaits_left_ != 0 && spin != duration::zero() &&
        (!busy || (!has_company && !has_own_work())))
      busy |= await_frame();
    if (busy) {
      idle_since = now_;
      idle_passes = 0;
      continue;
    }
    if (++idle_passes % passes_between_readings != 0 && now_ - idle_since < spin) continue;
    // Not at once: most answers come sooner, and the count is a line that all workers share.
    if (takes_jobs_ && !std::exchange(searching_, true)) owner_.sleepers().start_searching();
    now_ = time.now();
    const duration idle = now_ - idle_since;
    if (idle < patience && (idle < spin || thread_.yields.try_yield())) continue;
    if (is_left_out(owner_.sharing().gatherer())) {
      // It could not sleep beside the gatherer's queue, and each try would slow the gatherer.
      std::this_thread::yield();
      continue;
    }
    sleep();
    // It searches again, or else a busy worker would have to wake it for each job.
    idle_since = time.now();
    patience =
        idle_since - std::exchange(now_, idle_since) > long_idleness ? spin : time_before_sleep;
    clock_stride_ = until_clock_ = 1;
  }
  found_work();
}

inline bool worker::has_own_work() const {
  task_source* const tasks = owner_.tasks();
  return has_jobs() || std::ranges::any_of(thread_.held, &persona_core::has_work) ||
         (tasks != nullptr && takes_jobs_ && tasks->find(index_, false));
}

[[gnu::noinline]] bool worker::await_frame() {
  --awaits_left_;
  polls_to_skip_ = 0;
  has_awaited_ = owner_.await_frame(thread_, looks_in_an_await, [this] {
    if (searching_) [[unlikely]]
      found_work();
  });
  if (!has_awaited_) return false;
  awaits_left_ = awaits_after_a_frame;
  if (++frames_since_poll_ < most_frames_between_polls) polls_to_skip_ = passes_for_a_frame;
  // What the frame has made runnable goes first, since its sender may be waiting.
  if (has_jobs()) {
    if (runnable* const job = jobs_.take()) run_or_pass_on(job);
  } else if (task_source* const tasks = owner_.tasks(); tasks != nullptr && takes_jobs_) {
    run_tasks(*tasks, false);
  }
  count_work();
  if (has_jobs()) return true;
  if (!unflushed_.empty()) flush();
  owner_.idle().note_idle_thread();
  return true;
}

inline void worker::count_work() noexcept {
  // A batch that waits must not be kept by slow work.
  if (--until_clock_ != 0 && unflushed_.empty()) return;
  const time_point before = std::exchange(now_, owner_.now());
  const bool quick = now_ - before < time_slice / 4;
  until_clock_ = clock_stride_ =
      quick ? std::min(2 * clock_stride_, most_work_between_readings) : 1;
}

void worker::found_work() noexcept {
  if (!std::exchange(searching_, false)) return;
  owner_.sleepers().stop_searching();
  // Whoever offered jobs meanwhile woke nobody, since this worker was searching.
  if (owner_.sleepers().any_asleep() && owner_.has_spare_work()) owner_.sleepers().offer_work();
}

void worker::sleep() {
  owner_.sleep(index_, duty_, [&] {
    return owner_.is_stopping() || must_hand_over() ||
           std::ranges::any_of(thread_.held,
                               [](const persona_core* persona) { return !persona->is_idle(); });
  });
}

bool worker::run_one() {
  const context_scope entered{thread_};
  runnable* job = jobs_.take();
  if (job != nullptr) run(job);
  return job != nullptr;
}

bool worker::visit(run_queue& jobs) {
  constexpr int most_jobs = 16;
  worker* const outer = std::exchange(this_context().worker, this);
  now_ = owner_.now();
  int ran = 0;
  for (runnable* job = nullptr; ran < most_jobs && (job = jobs.pop()) != nullptr; ++ran) {
    run(job);
    if (runnable* unfinished = jobs_.queue().pop()) jobs.push(unfinished);
    flush();
  }
  this_context().worker = outer;
  return ran != 0;
}

[[gnu::noinline]] void worker::run(runnable* job) {
  found_work();
  // What it has stolen beside this job is for others to steal in turn.
  if (!jobs_.queue().empty()) owner_.sleepers().offer_work();
  const callback_scope inside{this_context(), nullptr};
  if (caf::scheduled_actor* const actor = actor_of(*job)) {
    if (owner_.held_back().parks(*actor)) return;
    actor_host& host = owner_.actors();
    if (!has_started(*actor)) {
      host.census().add(*actor);
      watch_failures(*actor);
    }
    if (host.phase() != job_phase::running) [[unlikely]]
      host.census().note_turn(actor->id());
    actor_ = actor;
  }
  const recorded turn{owner_.recording, [this] { return turn_of(actor_); }};
  const time_point began = now_;
  if (actor_ == nullptr) static_cast<task_job*>(job)->run();
  const bool more = actor_ != nullptr &&
                    (has_any_flag(*actor_, actor_flags::watched) ? resume_watched() : resume());
  caf::scheduled_actor* const actor = std::exchange(actor_, nullptr);
  if (more) {
    // One that lags behind its senders goes on, or they would fill the memory with its mail. The
    // queue waits for no more than one streak of short turns.
    const bool lags = !is_visitor() && !turn_over_ &&
                      jobs_.streak() + 1 < worker_jobs::longest_streak &&
                      now_ - began < 2 * time_slice && count_waiting(*actor) > longest_fair_mailbox;
    lags ? push_next(job) : jobs_.queue().push(job);
  } else {
    release(job);
    count_up(counts.finished);
  }
}

bool worker::resume() {
  const time_point turn_end = now_ + time_slice;
  turn_over_ = refused_a_message_ = false;
  count_up(counts.messages);
  return actor_turn{*actor_, owner_.actors(), requests_, message_}.run([&, handled = 0]() mutable {
    count_work();
    count_up(counts.messages);
    return turn_over_ || now_ >= turn_end || ++handled == messages_in_a_turn_;
  });
}

[[gnu::noinline]] bool worker::resume_watched() {
  auto& watched = as_watched_(*actor_);
  watched.before_turn();
  const time_point start = now_ = owner_.now();
  const bool more = resume();
  now_ = owner_.now();
  watched.after_turn(now_ - start, !more);
  return more;
}

[[gnu::noinline]] bool worker::run_tasks(task_source& tasks, bool may_steal) {
  if (!tasks.find(index_, may_steal)) return false;
  found_work();
  // The next task may be a long one.
  flush();
  persona_core& executor = thread_.default_persona().core();
  {
    const recorded turn{owner_.recording, [] { return happening{activity::tasks, "tasks"}; }};
    const callback_scope inside{thread_, &executor};
    tasks.run(index_, messages_in_a_turn_, now_);
  }
  // What the tasks have sent does not wait for a poll.
  executor.take_turn(thread_);
  count_work();
  // Whoever waited for them goes on first. An idle worker has the scheduler's lock in its cache.
  if (owner_.workers().size() > 1) polls_to_skip_ = 1;
  return true;
}

void worker::owe_flush(peer_link& link) {
  if (link.external() != nullptr) {
    if (std::ranges::count(unflushed_, &link, &link_ref::get) != 0) return;
  } else {
    if (owes_flush_.size() <= link.ordinal()) owes_flush_.resize(link.ordinal() + 1);
    if (owes_flush_[link.ordinal()]) return;
    owes_flush_[link.ordinal()] = true;
  }
  if (unflushed_.empty()) unflushed_since_ = now_;
  unflushed_.push_back(link.hold());
}

void worker::flush() {
  for (const link_ref& link : unflushed_) {
    if (link->external() == nullptr) owes_flush_[link->ordinal()] = false;
    link->flush();
  }
  unflushed_.clear();
}

}  // namespace odeon::detail
