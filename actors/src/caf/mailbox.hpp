#pragma once

// Looks into the mailbox of an actor that is runnable and not running.

#include <caf/scheduled_actor.hpp>

#include "odeon/fabric/detail/base/callback.hpp"

namespace odeon::detail {

/// Whether `wanted(message)` holds for any message that waits and has not been skipped.
template <class Predicate>
bool any_in_mailbox(caf::scheduled_actor& actor, Predicate wanted) {
  const auto any_in = [&](auto& queue) {
    const caf::mailbox_element* each = queue.peek();
    for (auto left = queue.total_task_size(); each != nullptr; --left) {
      if (wanted(*each)) return true;
      each = left > 1 ? static_cast<const caf::mailbox_element*>(each->next) : nullptr;
    }
    return false;
  };
  // Peeking also moves new messages into the queues.
  return actor.peek_at_next_mailbox_element() != nullptr &&
         (any_in(actor.get_urgent_queue()) || any_in(actor.get_normal_queue()));
}

/// How many ordinary messages the actor's last turn has seen and left.
inline std::size_t count_waiting(caf::scheduled_actor& actor) noexcept {
  return static_cast<std::size_t>(actor.get_normal_queue().total_task_size());
}

/// Whether the message is one value of that type, which must be one of CAF's own.
template <class T>
bool holds(const caf::mailbox_element& message) {
  return message.content().type_token() == caf::make_type_token<T>();
}

/// CAF's `is_async` leaves out the urgent ones.
inline bool is_one_way(caf::message_id id) noexcept {
  return !id.is_request() && !id.is_response();
}

/// Whether CAF takes the message itself, so that no handler of the actor's behavior sees it.
inline bool is_system_message(const caf::mailbox_element& message) {
  switch (message.content().type_token()) {
    case caf::make_type_token<caf::atom_value, caf::atom_value, std::string>():
      return message.content().get_as<caf::atom_value>(0) == caf::sys_atom_v;
    case caf::make_type_token<caf::error>():
    case caf::make_type_token<caf::exit_msg>():
    case caf::make_type_token<caf::down_msg>():
    case caf::make_type_token<caf::timeout_msg>():
    case caf::make_type_token<caf::open_stream_msg>():
      return true;
    default:
      return message.mid.is_stream_message();
  }
}

/// Whether it is the program's own, and nobody waits for its answer.
inline bool is_plain_send(const caf::mailbox_element& message) {
  return message.mid.is_async() && !is_system_message(message);
}

/// The id of the message that `mark_mailbox` sends. It answers no request.
inline caf::message_id marker_id() noexcept {
  return caf::make_message_id(caf::message_id::request_id_mask).response_id();
}

/// Calls `reached` inside the actor once it has got to the end of what is in its mailbox now, or on
/// any thread if it ends first.
void mark_mailbox(caf::abstract_actor& actor, callback reached);

/// The response for which the actor skips all else, or null.
inline const caf::message_id* awaited_response(const caf::scheduled_actor& actor) {
  struct access : caf::scheduled_actor {
    static const auto& awaited(const caf::scheduled_actor& of) {
      return of.*&access::awaited_responses_;
    }
  };
  const auto& awaited = access::awaited(actor);
  return awaited.empty() ? nullptr : &awaited.front().first;
}

}  // namespace odeon::detail
