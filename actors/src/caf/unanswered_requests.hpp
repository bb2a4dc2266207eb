#pragma once

#include <caf/scheduled_actor.hpp>
#include <cstdint>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <unordered_set>
#include <utility>
#include <vector>

#include "odeon/fabric/error.hpp"

namespace odeon::detail {

class answer_relay;
class actor_host;

/// The requests that actors have taken and not answered, which fail when their actor ends. Any
/// thread may call it.
///
/// CAF does not say what becomes of a response promise. So each request gets a relay on its
/// forwarding stack. The answer passes through the relay, a dropped promise destroys it, and a
/// delegated request carries it to the next actor.
class unanswered_requests : public std::enable_shared_from_this<unanswered_requests> {
 public:
  /// The actor's id, and a serial number.
  using key = std::pair<caf::actor_id, std::uint64_t>;

  explicit unanswered_requests(actor_host& owner) noexcept : owner_{&owner} {}

  /// By the thread that runs the actor, for a request that has outlasted its handler. For a
  /// blocking actor, by the thread that sends it.
  void add(caf::abstract_actor& actor, answer_relay& relay, const caf::strong_actor_ptr& requester,
           caf::message_id response);
  /// It has been answered, or is another actor's now.
  void erase(const answer_relay& relay);
  /// Its promise is gone, so that it will never be answered.
  /// A client's request then fails at once, unless its actor is ending, whose reason says more.
  void note_dropped(const key& request, bool is_actor_ending);
  /// The actor has answered a one-way message with an error, through a promise.
  void note_lost_error(caf::actor_id actor, const error& cause);
  void note_exit(caf::actor_id actor, const caf::error& reason);

  [[nodiscard]] bool has_any(caf::actor_id actor) const;
  /// Whether the actor can still answer any.
  [[nodiscard]] bool has_promised(caf::actor_id actor) const;

  /// From now on it does nothing.
  void close();

 private:
  struct entry {
    caf::strong_actor_ptr requester;
    caf::message_id response;
    bool is_dropped = false;
    /// The answer that it fails with, once its actor has ended.
    caf::error failure{};
  };

  using table = std::map<key, entry>;

  void fail_when_idle(caf::actor_id actor);
  void fail_all_of(caf::actor_id actor, bool only_dropped);
  static void fail(const entry& request, const caf::error& failure);

  /// No actor is released under it.
  mutable std::mutex lock_;
  /// Null once it has closed.
  actor_host* owner_;
  table entries_;
  std::uint64_t last_serial_ = 0;
  /// The actors whose end it will hear of.
  std::unordered_set<caf::actor_id> attached_;
  /// Oldest first.
  std::deque<key> dropped_;
};

/// Follows the requests of one thread's actors through their handlers, and the one-way messages
/// that have no sender. A message that is answered at once takes no lock and allocates nothing, and
/// leaves its relay for the next.
class request_tracker {
 public:
  explicit request_tracker(unanswered_requests& table) noexcept : table_{table} {}

  /// Before the actor's behavior takes the message.
  void begin(const caf::abstract_actor& actor, caf::mailbox_element& message);
  /// The handler has returned its answer, which need not pass through the relay. Returns whether
  /// the message still had the relay.
  bool take_back(caf::mailbox_element& message) noexcept;
  /// After the behavior has taken it.
  void end(caf::scheduled_actor& actor, caf::mailbox_element& message, bool was_skipped);
  /// In place of `begin` and `end`, for a message that the actor will take in CAF's own loop.
  void follow(caf::abstract_actor& actor, caf::mailbox_element& message);

  /// For any message on its way to a blocking actor.
  void follow_blocking(caf::abstract_actor& actor, caf::mailbox_element& message);

  /// Whether the running handler has already answered its request.
  [[nodiscard]] bool has_answered() const noexcept;

 private:
  bool remove_relay(caf::mailbox_element& message) noexcept;
  void let_go() noexcept;

  unanswered_requests& table_;
  caf::strong_actor_ptr relay_;
  /// Empty, or a forwarding stack of the relay alone, which the next message borrows.
  caf::mailbox_element::forwarding_stack spare_stack_;
  bool is_following_ = false;
  /// Null outside a request's handler.
  caf::strong_actor_ptr requester_;
  caf::message_id response_;
};

}  // namespace odeon::detail
