#include "scheduling/scheduler.hpp"

#include <algorithm>

#include "scheduling/actor_host.hpp"

namespace odeon::detail {

scheduler::scheduler(node& owner, const node_settings& settings,
                     std::function<void(const error&)> fail)
    : net_{owner.net()},
      fail_{std::move(fail)},
      oversubscribed_{settings.oversubscribed},
      sleepers_{settings.workers, net_.endpoint()},
      timers_{[this] { sleepers_.wake_watcher(); }},
      actor_clock_{net_.time(), timers_} {
  net_.engine = this;
  net_.timers = &timers_;
  for (int index = 0; index < settings.workers; ++index)
    workers_.push_back(std::make_unique<worker>(*this, index));
  host_ = std::make_unique<actor_host>(owner, *this,
                                       node_id_of(owner.rank(), settings.net.self.incarnation));
  system_ = &host_->system();
  persona_ = std::make_unique<persona>(*this, "scheduler");
  core_ = &persona_->core();
}

scheduler::~scheduler() {
  persona_.reset();
  core_ = nullptr;
  host_.reset();
}

bool scheduler::progress() {
  context& thread = this_context();
  if (thread.called_back)
    throw error{errc::misuse, "progress() was called inside a task, callback or actor"};
  bool busy = poll(thread, time().now());
  busy |= serve_held_personas(thread);
  for (persona_core* persona : thread.held)
    if (persona->staged) persona->staged->flush(true);
  if (busy) note_idleness();
  return busy;
}

void scheduler::wake_holder(const persona_core& persona) noexcept {
  if (&persona == core_) {
    sleepers_.wake_watcher();
  } else if (const int holder = persona.holding_worker(); holder >= 0) {
    sleepers_.wake(holder);
  }
}

void scheduler::note_release(const persona_core&) noexcept {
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
  worker* waker = worker::current(*this);
  if (waker == nullptr) {
    enqueued_outside_.fetch_add(1);
    return requeue(job);
  }
  count_up(waker->counts.enqueued);
  waker->push_next(job);
  sleepers_.offer_work();
}

void scheduler::requeue(caf::resumable* job) {
  worker* target = worker::current(*this);
  if (target == nullptr)
    target = workers_[next_queue_.fetch_add(1, std::memory_order_relaxed) % workers_.size()].get();
  target->queue().push(job);
  sleepers_.offer_work();
}

void scheduler::run_leftovers() {
  // Bounded, because a job that has failed may leave actors that keep each other busy.
  constexpr int most_rounds = 1 << 20;
  bool ran = true;
  for (int round = 0; ran && round < most_rounds; ++round) {
    ran = false;
    for (const auto& each : workers_) ran |= each->run_one();
  }
}

void scheduler::sleep(int worker, const std::function<bool()>& has_own_work) {
  note_idleness();
  const auto last_look = [&] {
    return std::ranges::any_of(workers_, &worker::has_jobs) || !core_->idle() || has_own_work();
  };
  sleepers_.sleep(worker, *core_, last_look, [&] {
    const time_point due = timers_.next_due();
    net_.endpoint().wait(due == time_point::max() ? duration::max()
                                                  : std::max(due - time().now(), duration::zero()));
  });
}

void scheduler::stop() noexcept {
  stopping_.store(true);
  for (int worker = 0; worker < std::ssize(workers_); ++worker) sleepers_.wake(worker);
}

std::optional<std::uint64_t> scheduler::idle_mark(bool strictly) const {
  // What has finished is read before what was added, so a job cannot be seen to end but not begin.
  std::uint64_t finished = 0;
  for (const auto& each : workers_) finished += each->counts.finished.load();
  if (!strictly) finished += holdback_.parked();
  std::uint64_t added = enqueued_outside_.load();
  for (const auto& each : workers_) added += each->counts.enqueued.load();
  if (added != finished) return std::nullopt;

  const std::lock_guard guard{personas_lock_};
  added += posted_to_withdrawn_;
  for (const persona_core* persona : personas_) {
    added += persona->posted();
    if (!persona->idle() && (strictly || !is_stranded(*persona))) return std::nullopt;
  }
  return added;
}

bool scheduler::is_stranded(const persona_core& persona) const noexcept {
  return &persona != core_ && !persona.locked() && !persona.idle();
}

void scheduler::describe_waits(std::vector<std::string>& waits) const {
  const std::lock_guard guard{personas_lock_};
  for (const persona_core* persona : personas_)
    if (is_stranded(*persona))
      waits.push_back("a thread to hold the persona '" + persona->name() + "'");
}

void scheduler::watch_idleness(std::function<bool()> watch) {
  const std::lock_guard guard{watches_lock_};
  watches_.push_back(std::move(watch));
  watching_idleness_.store(true);
}

void scheduler::run_idleness_watches() {
  // The lock also orders two threads that finish at once: the second sees that the first has.
  const std::lock_guard guard{watches_lock_};
  std::erase_if(watches_, [](const auto& watch) { return watch(); });
  watching_idleness_.store(!watches_.empty());
}

}  // namespace odeon::detail
