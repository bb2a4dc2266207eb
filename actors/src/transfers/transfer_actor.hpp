#pragma once

#include <caf/allowed_unsafe_message_type.hpp>
#include <caf/message_handler.hpp>
#include <caf/send.hpp>
#include <functional>
#include <memory>
#include <optional>
#include <utility>

#include "caf/parked_actor.hpp"
#include "odeon/qos/detail/engine/message_engine.hpp"
#include "transfers/bulk_core.hpp"
#include "transfers/bulk_note.hpp"

namespace odeon::detail {

/// The first message of either end of a transfer.
struct transfer_start {};

/// A note from the other end, as a message.
template <bulk_note::kind Kind>
struct heard {
  bulk_note note;
};

/// The link is lost, or the runtime closes. The other end is not told.
struct transfer_break {
  result<> status;
};

}  // namespace odeon::detail

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(odeon::detail::transfer_start)
CAF_ALLOW_UNSAFE_MESSAGE_TYPE(odeon::detail::transfer_break)
template <odeon::detail::bulk_note::kind Kind>
struct caf::allowed_unsafe_message_type<odeon::detail::heard<Kind>> : std::true_type {};

namespace odeon::detail {

class bulk_table;

/// What the two ends of a bulk transfer share: a CAF actor whose turns the poller runs. It answers
/// `caf::get_atom` with its progress, and an exit message cancels it. Its state belongs to the
/// poller, and any thread may send to it.
class transfer_actor : public std::enable_shared_from_this<transfer_actor> {
 public:
  /// By the poller, once the actor has ended and the transfer's memory is free. If it throws, the
  /// peer has broken the protocol.
  using end_hook = std::function<void(const result<>&)>;

  transfer_actor(const transfer_actor&) = delete;
  transfer_actor& operator=(const transfer_actor&) = delete;
  virtual ~transfer_actor();

  /// Spawns the actor for one of the program's transfers, and gives what its handles share.
  std::shared_ptr<bulk_core> launch_for_program(bool sends);
  /// Spawns the actor for a part of a frame.
  void launch_for_frame(end_hook on_end);

  [[nodiscard]] peer_link& link() const noexcept { return *link_; }

  void send(auto&& message) const {
    // A message with no sender would need a relay to follow it.
    caf::send_as(actor_->handle(), actor_->handle(), std::forward<decltype(message)>(message));
  }
  /// Sends it a note as a `heard` of its kind.
  void pass(const bulk_note& note) const;

 protected:
  transfer_actor(bulk_table& table, link_ref link, const bulk_progress& first) noexcept
      : table_{table}, link_{std::move(link)}, progress_{first} {}

  /// The handlers of this end's own messages, each from `handler`.
  virtual caf::message_handler handlers() = 0;
  virtual void on_start() = 0;
  virtual void on_exit() = 0;
  virtual void on_break(const error& cause) = 0;
  /// Takes it out of the tables that route its notes, once it has ended.
  virtual void leave() = 0;

  template <class Message>
  auto handler(auto handle) {
    return [this, handle](const Message& message) {
      if (!outcome_) or_reject([&] { handle(message); });
    };
  }

  [[nodiscard]] bulk_table& table() const noexcept { return table_; }
  [[nodiscard]] bool is_for_program() const noexcept { return core_ != nullptr; }
  [[nodiscard]] const bulk_progress& progress() const noexcept { return progress_; }
  void report(const bulk_progress& now);
  /// Only once its memory is free. The actor ends after this turn, and handles nothing more.
  void end(const result<>& status) { outcome_ = status; }

 private:
  void spawn();
  void take_turns(const parked_actor& self);
  /// An exception means that the peer's bytes make no sense.
  void or_reject(const std::function<void()>& work) const;

  bulk_table& table_;
  link_ref link_;
  bulk_progress progress_;
  std::optional<parked_actor> actor_;
  std::shared_ptr<bulk_core> core_;
  end_hook on_end_;
  std::optional<result<>> outcome_;
  bool has_ended_ = false;
};

}  // namespace odeon::detail
