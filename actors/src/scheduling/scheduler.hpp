#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "odeon/actors/detail/actor_rank.hpp"
#include "odeon/actors/detail/task_source.hpp"
#include "odeon/personas/detail/persona_core.hpp"
#include "scheduling/actor_clock.hpp"
#include "scheduling/census.hpp"
#include "scheduling/detached_actors.hpp"
#include "scheduling/holdback.hpp"
#include "scheduling/mailbox_pacer.hpp"
#include "scheduling/sharing_policy.hpp"
#include "scheduling/sleep_control.hpp"
#include "scheduling/task_executors.hpp"
#include "scheduling/worker.hpp"

namespace odeon::detail {

class actor_host;
class actor_threads;

enum class job_phase : std::uint8_t {
  running,
  finishing,   ///< Every `app` has returned, and the work that is left goes on.
  dismissing,  ///< The actors have been told to quit.
};

/// Owns polling, timers and idling, and the actor system whose actors its workers run.
/// Whichever thread holds its persona polls, and the mode says which ones try. Any thread may call
/// it.
class scheduler final : public progress_engine {
 public:
  scheduler(actor_rank& owner, const actor_rank_settings& settings,
            std::function<void(const error&)> fail);
  scheduler(const scheduler&) = delete;
  scheduler& operator=(const scheduler&) = delete;
  ~scheduler();

  bool progress() override;
  void wake_holder(const persona_core& persona) noexcept override;
  void note_release(const persona_core& persona) noexcept override;
  void fail(const error& reason) noexcept override { fail_(reason); }
  void report_unhandled(const error& cause) noexcept override { owner_.on_unhandled(cause); }
  void watch_failures(caf::scheduled_actor& actor) override;
  bool run_turn(caf::scheduled_actor& actor) override;
  bool has_one_way_mail(caf::scheduled_actor& actor) override;
  [[nodiscard]] std::weak_ptr<progress_engine> weak_ref() override { return seen_life_; }
  void introduce(context& thread) override;
  [[nodiscard]] time_point now() const noexcept override { return time().now(); }
  alarm_id set_alarm(time_point due, callback work) override {
    return timers_.add(due, timer_use::program, std::move(work));
  }
  void cancel_alarm(alarm_id alarm) override { timers_.cancel(alarm); }
  void enrol(persona_core& persona) override;
  void withdraw(persona_core& persona) noexcept override;
  caf::actor_system& system() noexcept override { return *system_; }

  /// If nobody else holds the scheduler: hands what has arrived to its mailboxes, fires timers, and
  /// if asked to, serves the scheduler's persona. Returns whether anything happened.
  bool poll(context& thread, time_point now, bool callbacks = true) {
    const bool taken = !core_->wanted() && core_->try_lock();
    if (!taken && !core_->held_by(thread) && !core_->is_serving(thread)) return false;
    bool busy = false;
    {
      const callback_scope inside{thread, nullptr};
      busy = net_.poll();
      busy |= timers_.fire(now);
    }
    if (callbacks && core_->has_work()) {
      core_->take_turn(thread);
      busy = true;
    }
    if (taken) core_->unlock();
    return busy;
  }

  /// If nobody else holds the scheduler: spins briefly for a short frame from this host, and takes
  /// it. If it is for the master, and the thread holds that, it calls `before_turn` and serves the
  /// frame where it lies. Returns whether there was one.
  [[gnu::always_inline]] bool await_frame(context& thread, unsigned looks,
                                          const auto& before_turn) {
    persona_core& master = owner_.master().core();
    call_server& calls = owner_.calls();
    if (core_->wanted() || !core_->try_lock()) return false;
    const bool may_serve =
        master.may_bypass_lane(thread) && !master.has_work() && recording == nullptr;
    fabric::detail::short_message frame;  // NOLINT(*-member-init): the transport fills it.
    const callback_scope polling{thread, nullptr};
    const bool has_frame = net_.await_short(frame, looks);
    peer_link* const from =
        has_frame && may_serve ? net_.accept_calls(frame, [&] { master.note_bypass(); }) : nullptr;
    if (from == nullptr) [[unlikely]] {
      if (has_frame) net_.take_short(frame);
      core_->unlock();
      return has_frame;
    }
    core_->unlock();
    before_turn();
    master.take_turn(thread, [&] { calls.serve(*from, frame.view(), true); });
    from->flow.pass_on_credit();
    return true;
  }

  /// Sends the batches of the thread's worker and personas.
  void flush(context& thread);

  /// A job has become runnable.
  void enqueue(caf::resumable* job);
  /// The same, for one that must not pass those that wait.
  void enqueue_last(caf::resumable* job);
  /// One that was runnable all along goes back in a queue.
  void requeue(caf::resumable* job);
  void take_tasks_from(task_source& source) noexcept { tasks_.store(&source); }
  /// Null until the first task is forked.
  [[nodiscard]] task_source* tasks() const noexcept { return tasks_.load(); }
  /// Whether a job or a task waits for a worker.
  [[nodiscard]] bool has_spare_work() const;
  /// For a thread that is no worker, while every worker is blocked: polls, and runs one actor.
  /// Returns whether anything happened.
  bool stand_in();
  /// Adds to the census those that wait for their first turn. For the same thread.
  void meet_queued_actors();
  /// CAF is about to launch a detached or blocking actor, which no worker will run.
  void adopt_detached(caf::local_actor& actor);
  /// Puts a message from a task or from another rank in a local actor's mailbox. A blocking actor's
  /// `enqueue` follows it too, but not if CAF's library is linked with `-Bsymbolic-functions`.
  void deliver(caf::abstract_actor& target, caf::mailbox_element_ptr message) {
    if (target.getf(caf::abstract_actor::is_blocking_flag)) [[unlikely]]
      request_tracker{*unanswered_}.follow_blocking(target, *message);
    target.enqueue(std::move(message), nullptr);
  }

  /// Runs what is left, once the workers have stopped.
  void run_leftovers();
  /// Before that: waits until no thread drives it from a `wait()` that is for something else.
  void dismiss_visitors() noexcept;
  /// After that: ends the personas that their threads hold.
  void close_threads() noexcept;

  /// For a searching worker. `has_own_work` is asked last.
  void sleep(int worker, watch_duty duty, const std::function<bool()>& has_own_work);
  void stop() noexcept;

  [[nodiscard]] std::optional<std::uint64_t> idle_mark(bool strictly) const;
  /// As `actor_rank::background_mark`.
  [[nodiscard]] std::optional<std::uint64_t> background_mark();
  void describe_waits(std::vector<std::string>& waits) const;
  /// What has run since the last call, or can run.
  void describe_activity(std::vector<std::string>& busy);
  void describe_leftovers(std::vector<std::string>& left) const;
  void watch_idleness(std::function<bool()> watch);
  void drop_idleness_watches();
  /// The calling thread has finished some work, and has no more.
  void note_idleness() {
    if (watching_idleness_.load()) run_idleness_watches();
  }

  [[nodiscard]] const std::atomic<bool>& stopping() const noexcept { return stopping_; }
  [[nodiscard]] job_phase phase() const noexcept { return phase_.load(std::memory_order_relaxed); }
  void enter(job_phase phase) noexcept { phase_.store(phase); }
  /// Begins or ends the step in which exit handlers run.
  void run_exit_handlers(bool begins);
  /// Whether it is that step, and the actor has been told to quit.
  [[nodiscard]] bool runs_exit_handler_of(const caf::abstract_actor& actor) const {
    return runs_exit_handlers_.load() && census_.has_dismissed(actor.id());
  }
  [[nodiscard]] bool embedded() const noexcept { return embedded_; }
  /// Null in any mode but `dedicated`.
  [[nodiscard]] worker* dedicated() const noexcept { return dedicated_.get(); }
  [[nodiscard]] bool oversubscribed() const noexcept { return oversubscribed_; }
  [[nodiscard]] const clock& time() const noexcept { return net_.time(); }
  [[nodiscard]] message_engine& net() const noexcept { return net_; }
  [[nodiscard]] detail::timers& timers() noexcept { return timers_; }
  [[nodiscard]] actor_clock& clock_for_actors() noexcept { return actor_clock_; }
  [[nodiscard]] holdback& held_back() noexcept { return holdback_; }
  [[nodiscard]] detail::census& census() noexcept { return census_; }
  [[nodiscard]] unanswered_requests& unanswered() const noexcept { return *unanswered_; }
  [[nodiscard]] mailbox_pacer& pacer() noexcept { return pacer_; }
  [[nodiscard]] actor_threads& threads() const noexcept;
  [[nodiscard]] detached_actors& detached() noexcept { return detached_; }
  [[nodiscard]] sharing_policy& sharing() noexcept { return sharing_; }
  [[nodiscard]] sleep_control& sleepers() noexcept { return sleepers_; }
  [[nodiscard]] persona& own_persona() const noexcept { return *persona_; }
  [[nodiscard]] const std::vector<std::unique_ptr<worker>>& workers() const noexcept {
    return workers_;
  }

 private:
  /// Whether it has work, and no thread that would do it.
  [[nodiscard]] bool is_stranded(const persona_core& persona) const noexcept;
  void run_idleness_watches();
  /// How many jobs and tasks were ever queued, unless some have yet to finish.
  [[nodiscard]] std::optional<std::uint64_t> jobs_mark(bool strictly) const;
  /// Runs some of those jobs on the calling thread. Returns whether there were any.
  bool visit(run_queue& jobs);
  /// With no workers: runs some jobs on the calling thread. Returns whether there were any.
  bool run_shared_jobs();
  bool run_shared_tasks();

  actor_rank& owner_;
  message_engine& net_;
  std::function<void(const error&)> fail_;
  bool oversubscribed_;
  bool embedded_;
  /// Owns nothing: threads that outlive the scheduler see by it that it has gone.
  std::shared_ptr<progress_engine> life_{this, [](progress_engine*) {}};
  const std::weak_ptr<progress_engine> seen_life_{life_};
  std::atomic<bool> stopping_{false};
  std::atomic<job_phase> phase_{job_phase::running};
  std::atomic<bool> runs_exit_handlers_{false};
  std::atomic<bool> watching_idleness_{false};
  std::atomic<bool> has_planned_look_{false};
  std::atomic<task_source*> tasks_{nullptr};

  sleep_control sleepers_;
  sharing_policy sharing_;
  detail::timers timers_;
  actor_clock actor_clock_;
  holdback holdback_{*this};
  detail::census census_;
  /// A response promise may outlive the scheduler.
  std::shared_ptr<unanswered_requests> unanswered_ = std::make_shared<unanswered_requests>(*this);
  mailbox_pacer pacer_;
  detached_actors detached_{*this};
  std::uint64_t tasks_seen_ended_ = 0;
  std::vector<std::unique_ptr<worker>> workers_;
  std::unique_ptr<worker> dedicated_;
  run_queue shared_jobs_;
  task_executors task_executors_;
  alignas(64) std::atomic<std::uint64_t> enqueued_outside_{0};
  std::atomic<std::uint64_t> finished_outside_{0};
  std::atomic<std::size_t> next_queue_{0};

  mutable std::mutex personas_lock_;
  std::vector<persona_core*> personas_;
  std::uint64_t posted_to_withdrawn_ = 0;

  std::mutex watches_lock_;
  std::vector<std::function<bool()>> watches_;

  std::unique_ptr<actor_host> host_;
  caf::actor_system* system_ = nullptr;
  std::unique_ptr<persona> persona_;
  persona_core* core_ = nullptr;
};

}  // namespace odeon::detail
