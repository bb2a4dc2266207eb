#pragma once

#include <cstddef>
#include <map>
#include <optional>
#include <span>

#include "base/fifo.hpp"
#include "odeon/fabric/completion_queue.hpp"
#include "odeon/fabric/detail/transports/in_place_reader.hpp"

namespace odeon::fabric {

/// A `receive` that has not completed.
struct posted_receive {
  peer_id peer = any_peer;
  std::span<std::byte> into;
  completion_queue* queue = nullptr;
  void* context = nullptr;

  /// For a message of `size` bytes, of which `into` holds what fits.
  void complete(peer_id from, tag label, std::size_t size) const;
  void fail(peer_id from, tag label, const error& cause) const;
};

/// Pairs whole messages with receives and subscriptions, and keeps those that nobody has asked for
/// yet. It belongs to the driver.
class matcher {
 public:
  explicit matcher(buffer_pool& pool) noexcept : pool_{pool} {}

  result<> receive(tag label, const posted_receive& wanted);
  void cancel(tag label);
  void subscribe(tag label, completion_queue& queue, void* context);
  void read_in_place(tag label, detail::in_place_reader& reader) {
    mailbox_of(label).reader = &reader;
  }

  /// Takes the oldest receive that waits for this message.
  [[nodiscard]] std::optional<posted_receive> claim(peer_id from, tag label);

  /// A message that still lies in the transport.
  void deliver(peer_id from, tag label, bytes message);
  void deliver(peer_id from, tag label, buffer&& message);

  [[nodiscard]] bool has_losses() const noexcept { return !losses_.empty(); }
  [[nodiscard]] bool is_lost(peer_id peer) const { return losses_.contains(peer); }

  [[nodiscard]] bool is_subscribed(tag label) const {
    const auto found = mailboxes_.find(label);
    return found != mailboxes_.end() && found->second.subscriber != nullptr;
  }

  /// Tells the subscriptions.
  void announce_accepted(peer_id peer);
  void announce_loss(peer_id peer, const error& cause);

  /// Fails the receives that name the peer, now and from now on.
  void lose(peer_id peer, const error& cause);
  /// Frees its loss, and the messages that were kept.
  void forget(peer_id peer);
  void fail_all(const error& cause);

 private:
  struct unexpected_message {
    peer_id from = any_peer;
    buffer data;
  };

  /// What is known of one tag.
  struct mailbox {
    completion_queue* subscriber = nullptr;
    void* context = nullptr;
    detail::in_place_reader* reader = nullptr;
    fifo<posted_receive> receives;
    fifo<unexpected_message> unexpected;
  };

  mailbox& mailbox_of(tag label) {
    return recent_ != nullptr && recent_label_ == label ? *recent_ : look_up(label);
  }
  mailbox& look_up(tag label);
  static std::optional<posted_receive> claim(mailbox& box, peer_id from);
  static void store(mailbox& box, peer_id from, tag label, buffer&& message);
  static void tell_loss(const mailbox& box, tag label, peer_id peer, const error& cause);

  buffer_pool& pool_;
  mailbox* recent_ = nullptr;
  tag recent_label_ = 0;
  /// Idle mailboxes stay for reuse until there are `sweep_at_` in all.
  std::map<tag, mailbox> mailboxes_;
  std::size_t sweep_at_ = 0;
  std::map<peer_id, error> losses_;
};

}  // namespace odeon::fabric
