#pragma once

#include <atomic>
#include <caf/actor_control_block.hpp>
#include <caf/fwd.hpp>
#include <cstddef>
#include <map>
#include <mutex>
#include <vector>

#include "odeon/qos/detail/engine/peer_link.hpp"

namespace odeon::detail {

class scheduler;

/// Keeps actors that have filled a link from their turns until it has room. One whose mailbox holds
/// a peer's credit still gets turns while none is returning, or two that flood each other would
/// wait for ever. Any thread may call it.
class holdback {
 public:
  explicit holdback(scheduler& owner) : owner_{owner} {}

  /// For a sender that cannot await room on a full link: an actor loses its next turns, and a
  /// thread of the program's own waits here.
  void hold_sender(peer_link& link);

  /// Called before a turn. True if the actor must not have it: it is then requeued from here.
  bool parks(caf::scheduled_actor& actor) {
    // The actor's own mailbox orders `hold` before its next turn.
    return held_count_.load(std::memory_order_relaxed) != 0 && park(actor);
  }

  [[nodiscard]] std::size_t parked() const noexcept { return parked_count_.load(); }

  /// How many parked actors hold a peer's credit.
  [[nodiscard]] std::size_t count_relievable();

  /// Lets every actor go, now and later, so that each can reach its order to quit.
  void open();

 private:
  struct entry {
    caf::strong_actor_ptr actor;
    std::vector<peer_link*> full_links;
    bool parked = false;
  };

  void hold(caf::scheduled_actor& actor, peer_link& link);
  bool park(caf::scheduled_actor& actor);
  void release(caf::actor_id id, peer_link& link);
  void review();
  /// These three need the lock.
  [[nodiscard]] bool deserves_relief(const entry& held) const;
  void unpark(entry& held);
  void plan_review();

  scheduler& owner_;
  std::mutex lock_;
  std::map<caf::actor_id, entry> held_;
  std::atomic<std::size_t> held_count_{0};
  std::atomic<std::size_t> parked_count_{0};
  duration review_interval_{};
  time_point next_review_ = time_point::max();
  bool open_ = false;
};

}  // namespace odeon::detail
