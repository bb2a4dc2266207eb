#pragma once

#include <caf/fwd.hpp>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "odeon/actors/detail/rank/rank_activity.hpp"
#include "odeon/actors/detail/rank/rank_ending.hpp"
#include "odeon/actors/detail/remote/pending_request.hpp"
#include "odeon/actors/detail/scheduler/scheduler_settings.hpp"
#include "odeon/personas/detail/timers/timers.hpp"
#include "odeon/personas/persona.hpp"
#include "odeon/qos/detail/engine/message_engine.hpp"

namespace odeon {
class runtime;
}

namespace odeon::detail {

class channel_router;
class dice;
class directory;
class external_peers;
class master_inbox;
class scheduler;
class task_requests;
class task_source;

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
  [[nodiscard]] persona& scheduler_persona() const noexcept;
  [[nodiscard]] detail::timers& timers() const noexcept;
  [[nodiscard]] scheduler& pool() const noexcept { return *scheduler_; }
  [[nodiscard]] channel_router& router() const noexcept { return *router_; }
  [[nodiscard]] external_peers& externals() const noexcept { return *externals_; }
  [[nodiscard]] int rank() const noexcept { return net_.rank(); }
  /// Whether the job has more threads on this host than cores.
  [[nodiscard]] bool is_oversubscribed() const noexcept;

  /// One pass of a worker, without blocking, in an order that the dice choose. Worker 0 holds the
  /// master persona. Returns whether it did anything, or has put anything off.
  bool step(int worker, dice& order);
  /// Loops over a worker's steps on the calling thread, until `stop`.
  void work(int worker);
  /// As `step` and `work`, for the thread of the mode `dedicated`.
  bool step_scheduler(dice& order);
  void run_scheduler();
  /// The loop of a thread that stands in while every worker is blocked in a CAF `receive`. It calls
  /// `on_look` ten times a second. While a worker is blocked so, the argument takes the place of
  /// `idle_mark`, and otherwise it is empty.
  void stand_by(const std::stop_token& stop,
                const std::function<void(const mark_source&)>& on_look);
  /// Asks the scheduler's actor to stop the workers, after what it has been sent before.
  void shut_down();
  /// Stops them even if nobody polls.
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

  /// Sends to an actor anywhere. For one on another rank, gives the link, and throws instead of
  /// ending the sender if the message is refused.
  peer_link* send(caf::abstract_actor& target, caf::mailbox_element_ptr message);
  /// As `send`, for a message that stays the caller's. For a local actor it does nothing.
  peer_link* forward(caf::abstract_actor& target, const caf::mailbox_element& message);
  /// A future of room in a local actor's mailbox, after a post that takes that much memory.
  future<> pace(caf::abstract_actor& target, std::size_t bytes);
  /// Gives the request's id.
  caf::message_id request(caf::abstract_actor& target, caf::message content,
                          const pending_request& pending);
  /// Ends such a request, whose caller no longer waits, and frees what it holds.
  void abandon_request(caf::message_id id);
  /// Whether a local actor holds a promise to answer a request.
  [[nodiscard]] bool owes_answer(const caf::abstract_actor& actor) const;

  /// For a sender that cannot await room on a full link: an actor loses its next turns, and a
  /// thread of the program's own waits here.
  void hold_back_sender(peer_link& link);

  [[nodiscard]] rank_activity& activity() noexcept { return activity_; }
  [[nodiscard]] rank_ending& ending() noexcept { return ending_; }

  /// The layer above sets these before anything runs. The first is `report_unhandled`. The second
  /// logs a warning, such as for an actor's failure that some part of the program hears of.
  std::function<void(const error&)> on_unhandled;
  std::function<void(const error&)> on_warning;
  /// By the poller, with the records of a frame that takes no credit. The master gets the frame
  /// unless this returns true. It may be empty.
  std::function<bool(fabric::bytes)> intercept;

 private:
  friend class rank_activity;
  friend class rank_ending;

  void run_after(duration delay, callback work) override;
  void run_soon(callback work) override;
  void on_calls(peer_link& from, fabric::buffer&& frame, bool charged) override;
  void on_death(int rank, const error& cause) override;
  void on_loss(peer_link& link) override;
  /// Frees what the links hold for a request that has timed out.
  void forget_request(caf::actor_control_block& requester, caf::message_id id);
  void fail_pending();

  runtime& face_;
  call_server& calls_;
  bool is_embedded_;
  rank_activity activity_{*this};
  rank_ending ending_{*this};
  /// The actors that are destroyed with the scheduler may still use these two.
  std::unique_ptr<directory> directory_;
  std::unique_ptr<external_peers> externals_;
  message_engine net_;
  std::unique_ptr<scheduler> scheduler_;
  progress_engine* engine_;
  std::unique_ptr<task_requests> requests_;
  std::unique_ptr<channel_router> router_;
  std::unique_ptr<persona> master_;
  std::unique_ptr<master_inbox> master_inbox_;
};

}  // namespace odeon::detail
