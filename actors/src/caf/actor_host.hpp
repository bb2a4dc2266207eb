#pragma once

#include <atomic>
#include <caf/actor_system.hpp>
#include <cstdint>
#include <functional>
#include <memory>

#include "caf/actor_threads.hpp"
#include "caf/census.hpp"
#include "caf/detached_actors.hpp"
#include "caf/runnable.hpp"
#include "caf/timeout_clock.hpp"
#include "caf/unanswered_requests.hpp"

namespace odeon {
class runtime;
}

namespace odeon::detail {

/// CAF's name for one life of a rank.
caf::node_id node_id_of(int rank, std::uint64_t incarnation);
int rank_in(const caf::node_id& id) noexcept;

/// What an actor system needs from the scheduler. Any thread may call it.
class actor_runner : public progress_engine {
 public:
  /// A job has become runnable.
  virtual void enqueue(runnable* job) = 0;
  /// Sends the batches of the calling thread's worker and personas.
  virtual void flush(context& thread) = 0;
  /// Runs what is left, once the workers have stopped.
  virtual void run_leftovers() = 0;
  [[nodiscard]] virtual bool is_stopping() const noexcept = 0;
  /// Logs an actor's failure that some part of the program hears of.
  virtual void warn(const error& cause) = 0;
  /// Calls `watch` each time a thread runs out of work, until it returns true.
  virtual void watch_idleness(std::function<bool()> watch) = 0;
  /// Whether no actor can run, and none is held back.
  [[nodiscard]] virtual bool is_at_rest() = 0;

 protected:
  ~actor_runner() = default;
};

enum class job_phase : std::uint8_t {
  running,
  finishing,   ///< Every `app` has returned, and the work that is left goes on.
  dismissing,  ///< The actors have been told to quit.
};

/// A CAF actor system that starts no thread, and what Odeon tracks of its actors. They run on
/// Odeon's workers. Any thread may call it, between `open` and `close`.
class actor_host {
 public:
  actor_host(actor_runner& runner, runtime& face, const clock& time, timers& schedule);
  actor_host(const actor_host&) = delete;
  actor_host& operator=(const actor_host&) = delete;
  ~actor_host();

  /// Makes the system, once the runner can take jobs.
  void open(const caf::node_id& id);
  /// Destroys it, while the runner can still run its leftovers.
  void close();

  /// Null for a system that is not Odeon's.
  static actor_host* find(caf::actor_system& system) noexcept;
  /// Throws `errc::misuse` for such a system.
  static actor_host& of(caf::actor_system& system);

  [[nodiscard]] actor_runner& runner() const noexcept { return runner_; }
  [[nodiscard]] runtime& face() const noexcept { return face_; }
  [[nodiscard]] caf::actor_system& system() const noexcept { return *system_; }
  [[nodiscard]] actor_clock& timeouts() noexcept { return timeouts_; }
  [[nodiscard]] detail::census& census() noexcept { return census_; }
  [[nodiscard]] unanswered_requests& unanswered() const noexcept { return *unanswered_; }
  [[nodiscard]] actor_threads& threads() const noexcept { return *threads_; }
  [[nodiscard]] detached_actors& detached() noexcept { return detached_; }

  /// CAF is about to launch a detached or blocking actor, which no worker will run.
  void adopt_detached(caf::local_actor& actor);
  /// Puts a message from a task or from another rank in a local actor's mailbox. A blocking actor's
  /// `enqueue` follows it too, but not if CAF's library is linked with `-Bsymbolic-functions`.
  void deliver(caf::abstract_actor& target, caf::mailbox_element_ptr message) const {
    if (target.getf(caf::abstract_actor::is_blocking_flag)) [[unlikely]]
      request_tracker{*unanswered_}.follow_blocking(target, *message);
    target.enqueue(std::move(message), nullptr);
  }

  [[nodiscard]] job_phase phase() const noexcept { return phase_.load(std::memory_order_relaxed); }
  void enter(job_phase phase) noexcept { phase_.store(phase); }
  /// Begins or ends the step in which exit handlers run.
  void run_exit_handlers(bool begins);
  /// Whether it is that step, and the actor has been told to quit.
  [[nodiscard]] bool runs_exit_handler_of(const caf::abstract_actor& actor) const {
    return runs_exit_handlers_.load() && census_.has_dismissed(actor.id());
  }

 private:
  struct configured_system;

  actor_runner& runner_;
  runtime& face_;
  std::atomic<job_phase> phase_{job_phase::running};
  std::atomic<bool> runs_exit_handlers_{false};
  actor_clock timeouts_;
  detail::census census_;
  /// A response promise may outlive the host.
  std::shared_ptr<unanswered_requests> unanswered_ = std::make_shared<unanswered_requests>(*this);
  detached_actors detached_{*this};
  std::unique_ptr<configured_system> owned_;
  /// Both are parts of `owned_`.
  caf::actor_system* system_ = nullptr;
  actor_threads* threads_ = nullptr;
};

}  // namespace odeon::detail
