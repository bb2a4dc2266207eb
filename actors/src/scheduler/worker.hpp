#pragma once

#include <atomic>
#include <caf/fwd.hpp>
#include <cstdint>
#include <exception>
#include <vector>

#include "caf/unanswered_requests.hpp"
#include "odeon/actors/detail/caf/watched_actor.hpp"
#include "odeon/actors/detail/scheduler/dice.hpp"
#include "odeon/personas/detail/execution/context.hpp"
#include "odeon/personas/detail/execution/progress_engine.hpp"
#include "odeon/qos/detail/engine/peer_link.hpp"
#include "scheduler/sharing_policy.hpp"
#include "scheduler/sleep_control.hpp"
#include "scheduler/worker_jobs.hpp"

namespace odeon::detail {

class scheduler;
class task_source;

/// Polls, serves the personas that its thread holds, and runs actors and tasks, its own or stolen.
/// One thread at a time may call it, except where marked.
class worker {
 public:
  worker(scheduler& owner, int index, watch_duty duty);

  /// Before it runs: it holds this persona whenever no other thread wants it.
  void keep(persona_core& persona);
  [[nodiscard]] bool keeps(const persona_core& persona) const noexcept { return kept_ == &persona; }
  /// Before it runs: it holds the scheduler's persona for life, and runs no jobs.
  void dedicate(persona_core& scheduler);
  /// After it has run: lets go of its personas.
  void close() noexcept;

  /// The calling thread's worker, if it has one and that belongs to `engine`.
  static worker* current(const progress_engine& engine) noexcept {
    worker* running = current_context != nullptr ? current_context->worker : nullptr;
    return running != nullptr && running->engine_ == &engine ? running : nullptr;
  }

  /// The calling thread's worker, if it has one and that sends on `links`.
  static worker* current(const message_engine& links) noexcept {
    worker* running = current_context != nullptr ? current_context->worker : nullptr;
    return running != nullptr && running->engine_->links == &links ? running : nullptr;
  }

  [[nodiscard]] context& thread() noexcept { return thread_; }

  /// As `actor_rank::step`.
  bool step(dice& order);
  /// Loops until the scheduler stops. To idle it spins, then yields, then sleeps.
  void work();
  /// Runs one of its own jobs. Returns whether there was one.
  bool run_one();
  /// Lends itself to the calling thread for a few of those jobs. Returns whether there was one.
  bool visit(run_queue& jobs);

  /// Whether it is only lent to a thread, and so has no place among the scheduler's.
  [[nodiscard]] bool is_visitor() const noexcept { return index_ < 0; }
  [[nodiscard]] int index() const noexcept { return index_; }
  /// The kernel's number for the thread that is in `work`, or 0. Any thread.
  [[nodiscard]] int thread_id() const noexcept { return thread_id_.load(); }

  /// A job that the running code has woken.
  void push_next(runnable* job) { jobs_.push_next(job, actor_ != nullptr); }
  /// Any thread may call these two.
  [[nodiscard]] worker_jobs& jobs() noexcept { return jobs_; }
  [[nodiscard]] bool has_jobs() const noexcept { return jobs_.has_any(); }

  /// The link's queue holds a batch that this worker must send.
  void owe_flush(peer_link& link);
  void flush();

  /// The actor whose turn it is, or null.
  [[nodiscard]] caf::scheduled_actor* running_actor() const noexcept { return actor_; }
  /// The message that it is handling, or null.
  [[nodiscard]] caf::mailbox_element* running_message() const noexcept { return message_; }
  /// Ends that turn after the current message, or among urgent ones after one ordinary one more.
  void end_turn() noexcept { turn_over_ = true; }
  /// A link has refused one of that actor's plain messages in this turn.
  void note_refused_message() noexcept { refused_a_message_ = true; }
  [[nodiscard]] bool refused_a_message() const noexcept { return refused_a_message_; }

  /// Spares each short message a trip to the pool of buffers.
  fabric::buffer spare_frame;

  /// Written by this worker alone, and read by any thread.
  struct alignas(64) counters {
    std::atomic<std::uint64_t> enqueued{0};
    std::atomic<std::uint64_t> finished{0};
    std::atomic<std::uint64_t> steals{0};
    /// About how many messages its actors have handled.
    std::atomic<std::uint64_t> messages{0};
  } counts;

 private:
  /// `serve` gives the held personas their turns, and `take` picks one of its own jobs or null.
  bool pass(const auto& serve, const auto& take);
  bool serve_in_any_order(dice& order);
  /// Whether the kept persona should change hands.
  [[nodiscard]] bool must_hand_over() const noexcept;
  void hand_over();
  void found_work() noexcept;
  runnable* steal();
  void run_or_pass_on(runnable* job);
  void run(runnable* job);
  /// These two give the running actor its turn, and return whether it is still runnable.
  bool resume();
  bool resume_watched();
  bool run_tasks(task_source& tasks, bool may_steal);
  [[nodiscard]] bool has_own_work() const;
  bool await_frame();
  void review_sharing();
  /// Whether another worker gathers the actors.
  [[nodiscard]] bool is_left_out(int gatherer) const noexcept {
    return takes_jobs_ && gatherer != sharing_policy::spread && gatherer != index_;
  }
  /// Gives an actor to the worker that gathers them, if that is another one.
  bool passes_on(runnable* job);
  void count_work() noexcept;
  void sleep();

  scheduler& owner_;
  const progress_engine* engine_;
  int index_;
  watch_duty duty_;
  bool takes_jobs_ = true;
  persona_core* kept_ = nullptr;
  context thread_;
  std::atomic<int> thread_id_{0};

  /// The clock's last reading. It is refreshed after work, and only now and then while idle.
  time_point now_{};
  time_point last_poll_{};
  bool searching_ = false;
  unsigned awaits_left_ = 0;
  /// Whether the last `await_frame` has brought a frame. It then stands in for the next polls.
  bool has_awaited_ = false;
  unsigned polls_to_skip_ = 0;
  unsigned frames_since_poll_ = 0;
  unsigned clock_stride_ = 1;
  unsigned until_clock_ = 1;

  caf::scheduled_actor* actor_ = nullptr;
  caf::mailbox_element* message_ = nullptr;
  request_tracker requests_;
  watched_cast as_watched_;
  bool turn_over_ = false;
  bool refused_a_message_ = false;
  /// The jobs that run before its personas have another turn.
  std::size_t jobs_owed_ = 0;
  /// Also bounds a turn under a virtual clock, which stands still.
  static constexpr int longest_turn = 256;
  int messages_in_a_turn_ = longest_turn;

  std::vector<link_ref> unflushed_;
  std::vector<bool> owes_flush_;
  time_point unflushed_since_{};

  unsigned steal_attempts_ = 0;
  runnable* noticed_job_ = nullptr;
  std::uint64_t noticed_at_turn_ = 0;
  std::size_t noticed_victim_ = 0;

  worker_jobs jobs_;
};

}  // namespace odeon::detail
