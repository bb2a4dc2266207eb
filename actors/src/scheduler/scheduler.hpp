#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <vector>

#include "caf/actor_host.hpp"
#include "odeon/actors/detail/scheduler/scheduler_settings.hpp"
#include "odeon/actors/detail/scheduler/task_source.hpp"
#include "scheduler/holdback.hpp"
#include "scheduler/idleness.hpp"
#include "scheduler/mailbox_pacer.hpp"
#include "scheduler/scheduler_actor.hpp"
#include "scheduler/sharing_policy.hpp"
#include "scheduler/sleep_control.hpp"
#include "scheduler/task_executors.hpp"
#include "scheduler/worker.hpp"

namespace odeon::detail {

/// Where a rank's failures go. Any thread may call them.
struct failure_sinks {
  /// Ends the job. It returns only in a simulation.
  std::function<void(const error&)> fatal;
  std::function<void(const error&)> unhandled;
  std::function<void(const error&)> warning;
};

/// Owns polling, timers and idling, and the actor system whose actors its workers run. Whichever
/// thread holds its persona is the poller, and the mode says which ones try. Any thread may call
/// it.
class scheduler final : public actor_runner {
 public:
  scheduler(message_engine& net, runtime& face, const actor_rank_settings& settings,
            failure_sinks failures);
  scheduler(const scheduler&) = delete;
  scheduler& operator=(const scheduler&) = delete;
  ~scheduler();

  /// Before any thread runs: where `await_frame` serves calls.
  void serve_calls_on(persona_core& master, call_server& calls) noexcept;

  void fail(const error& reason) noexcept override { failures_.fatal(reason); }
  void report_unhandled(const error& cause) noexcept override { failures_.unhandled(cause); }
  void introduce(context& thread) override;
  [[nodiscard]] time_point now() const noexcept override { return net_.time().now(); }
  caf::actor_system& system() noexcept override { return actors_.system(); }

  /// If nobody else holds the scheduler: hands what has arrived to its mailboxes, serves the
  /// scheduler's actor, fires timers, and if asked to, serves the scheduler's persona. Returns
  /// whether anything happened.
  bool poll(context& thread, time_point now, bool callbacks = true) {
    const bool taken = !core_->wanted() && core_->try_lock();
    if (!taken && !core_->held_by(thread) && !core_->is_serving(thread)) return false;
    bool busy = false;
    {
      const callback_scope inside{thread, nullptr};
      busy = net_.poll();
      if (actor_->has_mail()) [[unlikely]] {
        actor_->serve();
        busy = true;
      }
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
    persona_core& master = *master_;
    call_server& calls = *calls_;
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

  /// Sends the calling thread's batches, and polls if the scheduler is free. It runs no callback.
  bool poll_network();

  void enqueue(runnable* job) override;
  /// As `enqueue`, for a job that must not pass those that wait.
  void enqueue_last(runnable* job);
  /// One that was runnable all along goes back in a queue.
  void requeue(runnable* job);
  /// Runs some of those jobs on the calling thread. Returns whether there were any.
  bool visit(run_queue& jobs);
  void take_tasks_from(task_source& source) noexcept { tasks_.store(&source); }
  /// Null until the first task is forked.
  [[nodiscard]] task_source* tasks() const noexcept { return tasks_.load(); }
  /// Whether a job or a task waits for a worker.
  [[nodiscard]] bool has_spare_work() const;

  /// For a searching worker. `has_own_work` is asked last.
  void sleep(int worker, watch_duty duty, const std::function<bool()>& has_own_work);
  void stop() noexcept;
  [[nodiscard]] bool is_stopping() const noexcept override { return stopping_.load(); }
  /// Once stopped: waits until no thread drives it from a `wait()` that is for something else.
  void dismiss_visitors() noexcept;
  /// After that: runs the jobs that are left, and ends the personas that its threads hold.
  void close_threads();

  /// Null in any mode but `dedicated`.
  [[nodiscard]] worker* dedicated() const noexcept { return dedicated_.get(); }
  [[nodiscard]] const std::vector<std::unique_ptr<worker>>& workers() const noexcept {
    return workers_;
  }
  [[nodiscard]] bool oversubscribed() const noexcept { return oversubscribed_; }
  [[nodiscard]] message_engine& net() const noexcept { return net_; }
  [[nodiscard]] detail::timers& timers() noexcept { return timers_; }
  [[nodiscard]] actor_host& actors() noexcept { return actors_; }
  [[nodiscard]] scheduler_actor& actor() const noexcept { return *actor_; }
  [[nodiscard]] persona& own_persona() const noexcept { return *persona_; }
  [[nodiscard]] idleness& idle() noexcept { return idleness_; }
  [[nodiscard]] holdback& held_back() noexcept { return holdback_; }
  [[nodiscard]] mailbox_pacer& pacer() noexcept { return pacer_; }
  [[nodiscard]] sharing_policy& sharing() noexcept { return sharing_; }
  [[nodiscard]] sleep_control& sleepers() noexcept { return sleepers_; }

 private:
  bool progress() override;
  void wake_holder(const persona_core& persona) noexcept override;
  void note_release(const persona_core& persona) noexcept override;
  std::unique_ptr<persona_actor> make_actor_of(persona_core& persona) override {
    return make_persona_actor(persona);
  }
  [[nodiscard]] std::weak_ptr<progress_engine> weak_ref() override { return seen_life_; }
  alarm_id set_alarm(time_point due, callback work) override {
    return timers_.add(due, timer_use::program, std::move(work));
  }
  void cancel_alarm(alarm_id alarm) override { timers_.cancel(alarm); }
  void enrol(persona_core& persona) override { idleness_.enrol(persona); }
  void withdraw(persona_core& persona) noexcept override { idleness_.withdraw(persona); }
  void run_leftovers() override;
  void warn(const error& cause) override { failures_.warning(cause); }
  void watch_idleness(std::function<bool()> watch) override {
    idleness_.add_watch(std::move(watch));
  }
  [[nodiscard]] bool is_at_rest() override {
    return idleness_.idle_mark(false) && holdback_.parked() == 0 && idleness_.background_mark();
  }
  void flush(context& thread) override;

  /// With no workers: runs some jobs on the calling thread. Returns whether there were any.
  bool run_shared_jobs();
  bool run_shared_tasks();
  void end_personas() noexcept;

  message_engine& net_;
  failure_sinks failures_;
  bool oversubscribed_;
  persona_core* master_ = nullptr;
  call_server* calls_ = nullptr;
  /// Owns nothing: threads that outlive the scheduler see by it that it has gone.
  std::shared_ptr<progress_engine> life_{this, [](progress_engine*) {}};
  const std::weak_ptr<progress_engine> seen_life_{life_};
  std::atomic<bool> stopping_{false};
  std::atomic<task_source*> tasks_{nullptr};

  sleep_control sleepers_;
  sharing_policy sharing_;
  idleness idleness_{*this};
  detail::timers timers_;
  holdback holdback_{*this};
  actor_host actors_;
  mailbox_pacer pacer_;
  std::vector<std::unique_ptr<worker>> workers_;
  std::unique_ptr<worker> dedicated_;
  run_queue shared_jobs_;
  task_executors task_executors_;
  alignas(64) std::atomic<std::size_t> next_queue_{0};

  alignas(64) std::unique_ptr<scheduler_actor> actor_;
  std::unique_ptr<persona> persona_;
  persona_core* core_ = nullptr;
};

}  // namespace odeon::detail
