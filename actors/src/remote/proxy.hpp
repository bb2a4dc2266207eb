#pragma once

#include "caf/inline_actor.hpp"
#include "odeon/qos/detail/engine/peer_link.hpp"

namespace odeon::detail {

class scheduler;

/// Stands for an actor at the other end of a link. Any thread may call it.
class proxy : public inline_actor {
 public:
  /// Null for a local actor.
  static proxy* from(const caf::abstract_actor& actor) noexcept {
    return cast<proxy>(actor, actor_flags::any_proxy);
  }

  /// Its actor's rank, or the number of the external peer.
  [[nodiscard]] int peer() const noexcept { return peer_number_; }
  /// Throws for a rank that cannot be reached.
  [[nodiscard]] virtual peer_link& link() const = 0;
  /// Encodes the message and queues it. Throws if the link refuses it or it cannot be encoded.
  virtual peer_link& forward(const caf::mailbox_element& message) = 0;
  /// As `forward`, but a failure goes to whoever the message was from.
  void on_message(caf::mailbox_element& message) final;

 protected:
  proxy(caf::actor_config& config, scheduler& pool, int peer, int flags)
      : inline_actor{config}, pool_{pool}, peer_number_{peer} {
    add_flags(*this, flags);
  }

  template <class Kind>
  static Kind* cast(const caf::abstract_actor& actor, int flags) noexcept {
    return has_any_flag(actor, flags) ? const_cast<Kind*>(static_cast<const Kind*>(&actor))
                                      : nullptr;
  }

  /// Somebody already waits for these, so the hard limit does not refuse them.
  static bool is_always_admitted(const caf::mailbox_element& message);
  /// Names the message and the peer in the exception that is being handled, and throws that.
  [[noreturn]] void throw_named(const caf::mailbox_element& message) const;
  /// For a one-way message that was refused. Returns false if no actor has its turn on this thread.
  bool end_running_actor(const error& cause) const;

  scheduler& pool_;

 private:
  void refuse(const caf::mailbox_element& message, const error& cause);

  /// An exit message from that actor is on its way. Returns whether it crosses the link.
  virtual bool passes_exit(const caf::actor_addr& source) = 0;
  /// Returns whether a refused message is dropped because the peer has gone, as it would be for an
  /// actor that has ended.
  virtual bool drops_for_loss(const caf::mailbox_element& message, const error& cause) = 0;
  /// Nobody waits for the message that was refused.
  virtual void fail_post(const error& cause) = 0;

  int peer_number_;
};

}  // namespace odeon::detail
