#pragma once

#include <caf/fwd.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "odeon/actors/detail/timers.hpp"
#include "odeon/personas/persona.hpp"
#include "odeon/qos/detail/engine/message_engine.hpp"

namespace odeon {
class runtime;
struct statistics;
}  // namespace odeon

namespace odeon::detail {

class asked_requests;
class dice;
class directory;
class master_inbox;
class request_desk;
class request_log;
class scheduler;
class switchboard;
class task_source;

/// Runs the frames that are for the master persona, on it.
class call_server {
 public:
  /// If `charged`, the server owes the link the records' bytes and `call_frame_overhead`.
  virtual void serve(peer_link& from, fabric::bytes frame, bool charged) = 0;
  /// The link is lost, and the job goes on.
  virtual void on_loss(const peer_link& link) = 0;

 protected:
  ~call_server() = default;
};

/// Who polls: any worker, a thread that does nothing else, or only the program's own threads. Under
/// `odeon::run`, worker 0 is the program's.
enum class scheduler_mode : std::uint8_t { floating, dedicated, manual };

struct actor_rank_settings {
  network_settings net;
  /// With none, the threads that make progress run actors and tasks.
  int workers = 1;
  /// Whether there are more threads than cores, so that spinning would keep another off its core.
  bool oversubscribed = false;
  scheduler_mode mode = scheduler_mode::floating;
  /// Whether the program's own thread takes the master persona, instead of worker 0.
  bool embedded = false;
};

/// A request to an actor that waits for its answer.
struct pending_request {
  void* receiver;
  /// Given the answer, which may be an error, and the actor's rank.
  void (*finish)(void* receiver, caf::mailbox_element& answer, int rank) noexcept;
};

/// Sums over a rank's links, without those that are lost.
struct traffic {
  std::uint64_t charged = 0;
  std::uint64_t arrived = 0;
  std::uint64_t frames_sent = 0;
  std::uint64_t frames_received = 0;
  std::uint64_t waiting_for_room = 0;
  /// Of those charged: operations on channels that only their peer's program can bring to an end.
  std::uint64_t stalled = 0;
  /// Peers whose channels have work or a timer.
  std::uint64_t busy_channels = 0;
};

/// One rank's actor machinery, as the layer above sees it: links, scheduler, workers, the master
/// persona, remote actors and channels. Any thread may call it, except where marked.
class actor_rank final : engine_host {
 public:
  /// `fail` ends the job. It returns only in a simulation.
  actor_rank(runtime& face, fabric::endpoint& endpoint, const clock& time,
             const actor_rank_settings& settings, call_server& calls,
             std::function<void(const error&)> fail);
  ~actor_rank();

  /// The rank whose system an actor lives in. Throws `errc::misuse` for a system that has none.
  static actor_rank& of(caf::actor_system& system);

  [[nodiscard]] runtime& face() const noexcept { return face_; }
  [[nodiscard]] message_engine& net() noexcept { return net_; }
  [[nodiscard]] progress_engine& engine() const noexcept { return *engine_; }
  [[nodiscard]] persona& master() const noexcept { return *master_; }
  [[nodiscard]] call_server& calls() const noexcept { return calls_; }
  [[nodiscard]] persona& scheduler_persona() const noexcept;
  [[nodiscard]] detail::timers& timers() const noexcept;
  [[nodiscard]] scheduler& pool() const noexcept { return *scheduler_; }
  [[nodiscard]] switchboard& board() const noexcept { return *board_; }
  [[nodiscard]] int rank() const noexcept { return static_cast<int>(net_.settings().self.id); }

  /// One pass of a worker, without blocking, in an order that the dice choose. Worker 0 holds the
  /// master persona. Returns whether it did anything, or has put anything off.
  bool step(int worker, dice& order);
  /// Loops over a worker's steps on the calling thread, until `stop`.
  void work(int worker);
  /// The same two for the thread of the mode `dedicated`.
  bool step_scheduler(dice& order);
  void run_scheduler();
  using mark_source = std::function<std::optional<std::uint64_t>()>;
  /// The loop of a thread that stands in while every worker is blocked in a CAF `receive`. It calls
  /// `on_look` ten times a second. While a worker is blocked so, the argument takes the place of
  /// `idle_mark`, and otherwise it is empty.
  void stand_by(const std::stop_token& stop,
                const std::function<void(const mark_source&)>& on_look);
  void stop() noexcept;
  [[nodiscard]] bool stopping() const noexcept;
  /// Once no worker runs, and before destruction: fails what is pending, and ends tasks and actors.
  void close();

  /// A sleep of the runtime's own, which the end of the job does not wait for.
  future<> pause(duration time, timer_use use = timer_use::program);

  /// Runs `work` on any worker, with that thread's default persona as its executor.
  void submit(callback work);
  /// From now on the workers look there too. It must outlive the rank.
  void take_tasks_from(task_source& source) noexcept;
  /// Wakes a worker if none is looking for work.
  void offer_work() noexcept;
  /// Sends the calling thread's batches, and polls if the scheduler is free. It runs no callback.
  bool poll_network();

  /// Or the number of the external peer that it lives in.
  [[nodiscard]] int rank_of(const caf::abstract_actor& actor) const noexcept;
  /// The link to an actor's rank or external peer, or null for a local actor.
  peer_link* link_to(const caf::abstract_actor& actor);

  /// Sends to an actor anywhere. For one on another rank, gives the link, and throws instead of
  /// ending the sender if the message is refused.
  peer_link* send(caf::abstract_actor& target, caf::mailbox_element_ptr message);
  /// The same for a message that stays the caller's. For a local actor it does nothing.
  peer_link* forward(caf::abstract_actor& target, const caf::mailbox_element& message);
  /// A future of room in a local actor's mailbox, after a post that takes that much memory.
  future<> pace(caf::abstract_actor& target, std::size_t bytes);
  /// Gives the request's id.
  caf::message_id request(caf::abstract_actor& target, caf::message content,
                          const pending_request& pending);
  /// Ends such a request, whose caller no longer waits, and frees what it holds.
  void abandon_request(caf::message_id id);
  /// Frees what the links hold for an actor's request that has timed out.
  void forget_request(caf::actor_control_block& requester, caf::message_id id);
  /// Whether a local actor holds a promise to answer a request.
  [[nodiscard]] bool owes_answer(const caf::abstract_actor& actor) const;

  [[nodiscard]] asked_requests& asked() const noexcept { return *asked_; }
  /// Null unless the job survives losses.
  [[nodiscard]] request_log* sent_requests() const noexcept { return sent_requests_.get(); }

  /// For a sender that cannot await room on a full link: an actor loses its next turns, and a
  /// thread of the program's own waits here.
  void hold_back_sender(peer_link& link);
  /// How many held-back actors hold a peer's credit, and so will get a turn in the end.
  [[nodiscard]] std::size_t count_relievable() const;
  /// Gives them that turn soon, however much they have overdrawn.
  void forgive_debts();

  /// A value that is the same twice only if no task, callback or actor could run in between. Empty
  /// if one can run now. Held-back actors and personas that nobody holds count only if `strictly`.
  [[nodiscard]] std::optional<std::uint64_t> idle_mark(bool strictly) const;
  /// As `idle_mark`, for what no worker sees: a stream between its ticks, and the actors that have
  /// their own threads. It only rises.
  [[nodiscard]] std::optional<std::uint64_t> background_mark() const;
  /// If the calling thread is an actor's own, that mark leaves it out from now on.
  void ignore_this_thread();
  /// Whether that thread of the kernel is a detached actor's, and waits for a message.
  [[nodiscard]] bool is_parked_thread(int id) const;
  /// Calls `watch` each time a thread runs out of work, until it returns true.
  void watch_idleness(std::function<bool()> watch);
  [[nodiscard]] traffic count_traffic() const;
  [[nodiscard]] statistics count_all() const;

  /// Sends the credit and the releases of proxies that would otherwise wait for more. Returns
  /// whether a proxy was released.
  bool settle_accounts();
  void describe_waits(std::vector<std::string>& waits) const;

  /// Every `app` has returned. Delayed messages that are due from the horizon on are held back.
  void begin_finishing(time_point horizon);
  /// After that: what has run since the last call, or can run.
  void describe_activity(std::vector<std::string>& busy);
  /// What has been sent, and nothing will take.
  [[nodiscard]] std::vector<std::string> describe_leftovers() const;
  /// No work is left. From now on a request may find its actor gone, which fails nothing.
  /// Called again, it ends the step that `dismiss_exit_handlers` begins.
  void begin_dismissing();
  [[nodiscard]] bool is_dismissing() const noexcept;
  /// The actors that decide for themselves what an exit message does. For an idle rank.
  [[nodiscard]] bool has_exit_handlers() const;
  /// Sends `user_shutdown` to those actors. In this step, a one-way message to one of them that has
  /// quit fails the job.
  void dismiss_exit_handlers();
  /// Sends `user_shutdown` to each actor that has not had it. Returns how many are alive.
  std::size_t dismiss_actors();
  /// Names those that are still alive.
  [[nodiscard]] std::string describe_actors() const;

  /// The layer above sets these before anything runs. The first is `report_unhandled`. The second
  /// logs a warning, such as for an actor's failure that some part of the program hears of.
  std::function<void(const error&)> on_unhandled;
  std::function<void(const error&)> on_warning;
  /// By the poller, with the records of a frame that takes no credit. The master gets the frame
  /// unless this returns true. It may be empty.
  std::function<bool(fabric::bytes)> intercept;

 private:
  friend class scheduler;

  void run_after(duration delay, callback work) override;
  void on_calls(peer_link& from, fabric::buffer&& frame, bool charged) override;
  void on_loss(peer_link& link) override;
  void fail_pending();

  runtime& face_;
  call_server& calls_;
  /// The scheduler, from the time that it starts to be made.
  progress_engine* engine_ = nullptr;
  std::unique_ptr<directory> directory_;
  std::unique_ptr<asked_requests> asked_;
  message_engine net_;
  std::unique_ptr<scheduler> scheduler_;
  std::unique_ptr<request_desk> requests_;
  std::unique_ptr<request_log> sent_requests_;
  std::unique_ptr<switchboard> board_;
  std::unique_ptr<persona> master_;
  std::unique_ptr<master_inbox> master_inbox_;
};

}  // namespace odeon::detail
