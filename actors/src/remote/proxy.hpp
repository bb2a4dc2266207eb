#pragma once

#include <atomic>
#include <caf/actor_addr.hpp>
#include <caf/actor_proxy.hpp>
#include <mutex>
#include <set>

#include "odeon/actors/detail/actor_flags.hpp"
#include "odeon/actors/detail/actor_rank.hpp"

namespace odeon::detail {

/// Stands for an actor on another rank. Any thread may call it.
class proxy final : public caf::actor_proxy {
 public:
  proxy(caf::actor_config& config, detail::actor_rank& host, int rank)
      : actor_proxy{config}, host_{host}, rank_{rank} {
    setf(actor_flags::rank_proxy);
  }

  /// Null for any other kind of actor.
  static proxy* from(const caf::abstract_actor& actor) noexcept {
    return actor.getf(actor_flags::rank_proxy)
               ? const_cast<proxy*>(static_cast<const proxy*>(&actor))
               : nullptr;
  }

  [[nodiscard]] int rank() const noexcept { return rank_; }

  /// Encodes the message and queues it. Throws if the link refuses it or it cannot be encoded.
  /// `client` is the number of the client that it came from, or 0.
  peer_link& forward(const caf::mailbox_element& message, int client = 0);

  /// The same, but a failure goes to whoever the message was from.
  void enqueue(caf::mailbox_element_ptr message, caf::execution_unit*) override;
  using actor_proxy::enqueue;

  /// The owner reports the actor's end for as long as there is an observer here.
  void attach(caf::attachable_ptr observer) override;
  std::size_t detach(const caf::attachable::token& observer) override;
  [[nodiscard]] bool observed();
  /// CAF does not detach a monitor that has ended, so the owner would take it for a listener.
  void review_observers();

  /// Each end of a link lives with its own actor, so each end sends its own exit message, once.
  bool add_backlink(caf::abstract_actor* other) override;
  bool remove_backlink(caf::abstract_actor* other) override;
  /// Notes a change that the remote actor made. Returns whether it is one.
  bool set_linked(const caf::actor_addr& other, bool linked);

  void kill_proxy(caf::execution_unit* unit, caf::error reason) override;
  /// Its rank is lost, so this tells the actors that monitor it or are linked to it.
  void lose(const peer_link& link);

 private:
  bool change_link(caf::abstract_actor& other, bool linked);
  void set_watched(bool watched);
  void break_links(const peer_link& link);
  void refuse(caf::mailbox_element& message, const error& cause);

  detail::actor_rank& host_;
  int rank_;
  std::mutex watch_lock_;
  bool watched_ = false;
  std::mutex links_lock_;
  std::set<caf::actor_addr> links_;
};

/// Whether a proxy has a handle or an address besides the one in its table. If not, only the table
/// can lead to it, so none can appear.
inline bool is_referred_to(const caf::actor_control_block& block) noexcept {
  // The strong count is read on both sides, because a thread may turn one kind into the other.
  return block.strong_refs.load() > 1 || block.weak_refs.load() > 1 || block.strong_refs.load() > 1;
}

/// For a plain message that was refused. Returns false if no actor has its turn on this thread.
bool end_running_actor(actor_rank& host, const error& cause);

}  // namespace odeon::detail
