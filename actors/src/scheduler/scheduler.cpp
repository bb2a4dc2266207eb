#include "scheduler/scheduler.hpp"

#include <algorithm>
#include <thread>

#include "odeon/qos/detail/engine/recorder.hpp"

namespace odeon::detail {
namespace {

watch_duty duty_of(int worker, const actor_rank_settings& settings) {
  if (settings.mode == scheduler_mode::floating) return watch_duty::shared;
  const bool is_the_programs =
      settings.mode == scheduler_mode::manual && !settings.embedded && worker == 0;
  return is_the_programs ? watch_duty::always : watch_duty::never;
}

}  // namespace

scheduler::scheduler(message_engine& net, runtime& face, const actor_rank_settings& settings,
                     failure_sinks failures)
    : net_{net},
      failures_{std::move(failures)},
      oversubscribed_{settings.oversubscribed},
      sleepers_{settings.workers, settings.mode == scheduler_mode::floating, net_.endpoint()},
      timers_{[this] { sleepers_.wake_watcher(); }},
      actors_{*this, face, net.time(), timers_},
      pacer_{*this, settings.net.limits.soft} {
  recording = net_.recording();
  links = &net_;
  for (int index = 0; index < settings.workers; ++index)
    workers_.push_back(std::make_unique<worker>(*this, index, duty_of(index, settings)));
  actors_.open(node_id_of(net.rank(), settings.net.self.incarnation));
  actor_ = std::make_unique<scheduler_actor>(*this);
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
  actor_->close();
  actors_.close();
  end_personas();
}

void scheduler::serve_calls_on(persona_core& master, call_server& calls) noexcept {
  master_ = &master;
  calls_ = &calls;
}

bool scheduler::poll_network() {
  context& thread = this_context();
  flush(thread);
  const bool busy = poll(thread, now(), false);
  if (busy) idleness_.note_idle_thread();
  return busy;
}

bool scheduler::progress() {
  context& thread = this_context();
  if (thread.called_back)
    throw error{errc::misuse, "progress() was called inside a task, callback or actor"};
  introduce(thread);
  bool busy = poll(thread, now());
  busy |= serve_held_personas(thread);
  if (workers_.empty()) {
    busy |= run_shared_jobs();
    busy |= run_shared_tasks();
    busy |= task_executors_.serve(thread);
  }
  flush(thread);
  if (busy) idleness_.note_idle_thread();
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
  idleness_.finished_outside.fetch_add(visitor.counts.finished.load());
  return ran;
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
    idleness_.enqueued_outside.fetch_add(0);
    sleepers_.wake(0);
  }
  idleness_.note_idle_thread();
}

void scheduler::enqueue(runnable* job) {
  if (actors_.detached().wake(*job)) return;
  worker* waker = worker::current(*this);
  if (waker == nullptr || waker->is_visitor()) return enqueue_last(job);
  count_up(waker->counts.enqueued);
  waker->push_next(job);
  sleepers_.offer_work();
}

void scheduler::enqueue_last(runnable* job) {
  idleness_.enqueued_outside.fetch_add(1);
  requeue(job);
}

void scheduler::requeue(runnable* job) {
  if (workers_.empty()) return shared_jobs_.push(job);
  worker* target = worker::current(*this);
  if (target == nullptr || target->is_visitor())
    target = workers_[next_queue_.fetch_add(1, std::memory_order_relaxed) % workers_.size()].get();
  target->jobs().queue().push(job);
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

void scheduler::close_threads() {
  run_leftovers();
  end_personas();
}

void scheduler::end_personas() noexcept {
  task_executors_.close();
  for (const auto& each : workers_) each->close();
  if (dedicated_) dedicated_->close();
}

void scheduler::sleep(int worker, watch_duty duty, const std::function<bool()>& has_own_work) {
  idleness_.note_idle_thread();
  // A worker may try many times a millisecond and find work each time, which would fill a trace.
  std::optional<recorded> rest;
  const auto last_look = [&] {
    const bool has_work = (worker < std::ssize(workers_) && has_spare_work()) ||
                          (duty != watch_duty::never && (actor_->has_mail() || !core_->is_idle() ||
                                                         (core_->wanted() && !dedicated_))) ||
                          has_own_work();
    if (!has_work) rest.emplace(recording, [] { return happening{activity::sleep, "asleep"}; });
    return has_work;
  };
  sleepers_.sleep(worker, duty, *core_, last_look, [&] {
    const time_point due = timers_.next_due();
    net_.wait(due == time_point::max() ? duration::max() : std::max(due - now(), duration::zero()));
  });
}

void scheduler::stop() noexcept {
  stopping_.store(true);
  for (int worker = 0; worker <= std::ssize(workers_); ++worker) sleepers_.wake(worker);
}

}  // namespace odeon::detail
