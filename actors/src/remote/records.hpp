#pragma once

#include <caf/fwd.hpp>
#include <caf/mailbox_element.hpp>
#include <cstdint>
#include <functional>

#include "caf/mailbox.hpp"
#include "odeon/actors/detail/remote/envelope.hpp"
#include "odeon/qos/detail/engine/credit_note.hpp"
#include "odeon/qos/detail/engine/peer_link.hpp"

namespace odeon::detail {

class relay_receipts;

/// Records between actors, in the lane `direct`. Each starts with the id of an actor.
enum actor_record : std::uint32_t {
  message_record = first_lane_record,  ///< To the receiver's actor: an envelope.
  watch_record,                        ///< Asks for a `down_record` about the receiver's actor.
  down_record,                         ///< The sender's actor has ended: its reason.
  link_record,                         ///< Link the receiver's actor to this handle.
  unlink_record,
  drop_record,   ///< No more messages for the receiver's actor: who gave its handle, and how often.
  unpin_record,  ///< Give up references to an actor: its rank, the holder's rank, and how many.
  tagged_record,    ///< For no actor: a tag in the place of the id, and a payload.
  question_record,  ///< From a client, for no actor: a token in the place of the id, and the rest.
  unwatch_record,   ///< Takes a `watch_record` back.
  relayed_record,   ///< As `message_record`, with the number of the client that it came from.
  /// No handler has finished a client's message: in the place of the id the client's number, or 0
  /// on its own link, and the error's text.
  unhandled_record,
  /// From a client, which waits no longer: a request's number in the place of the id, and its
  /// sender.
  cancel_record,
  /// Counts a client's one-way messages. Between ranks: the client's number in the place of the id,
  /// and how many more are done. To the client: a report of `external_posts`.
  handled_record,
  fence_record,  ///< From a client, which asks for such a report.
};

/// For a message that came on a channel, or from an external peer. With a `receipt`, it says
/// whether a handler took it. `check_sender` may throw, before the content is read.
caf::mailbox_element_ptr read_envelope(
    reader& in, peer_link& from, credit_note credit, std::uint64_t receipt,
    const std::function<void(caf::mailbox_element&)>& check_sender = nullptr);

/// For a client's message that the rank at the other end of `from` has passed on.
caf::mailbox_element_ptr read_relayed_envelope(reader& in, peer_link& from, std::uint64_t cost,
                                               relay_receipts& receipts);

/// For a client's one-way message from one of those two, which is about to enter a mailbox. If it
/// is destroyed there before its actor has looked at it, the client is told.
void expect_handler(caf::mailbox_element& message);
/// Returns false, and does nothing, unless the message is a request with a sender.
bool answer_with_error(const caf::mailbox_element& message, const error& cause);

}  // namespace odeon::detail
