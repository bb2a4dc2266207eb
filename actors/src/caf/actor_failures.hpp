#pragma once

// Decides who hears of an actor's failure.

#include <caf/attachable.hpp>
#include <caf/scheduled_actor.hpp>
#include <string>
#include <string_view>

#include "odeon/actors/detail/caf/actor_state.hpp"
#include "odeon/fabric/error.hpp"
#include "odeon/personas/detail/execution/progress_engine.hpp"

namespace odeon::detail {

/// An attachable of the runtime's own, which tells the program nothing.
class bookkeeping : public caf::attachable {};

/// Such as "actor 7 'counter'", or "element 3 (actor 7 'cell')". Any thread.
std::string describe_actor(const caf::local_actor& actor);

/// Whether anybody who lives monitors the actor, or is linked to it. Any thread.
bool has_observers(caf::abstract_actor& actor);

/// By the actor's thread, as it ends. Logs a warning if the failure `is_handled` or somebody hears
/// of it, and otherwise fails the job.
void report_end(caf::local_actor& actor, const error& cause, bool is_handled);

/// Fails the job if it is a blocking actor that waits, and has skipped a one-way message.
void report_if_blocking_actor_skips(caf::local_actor& actor);

/// Whether the program's own code takes the actor's exit messages. The actor must be idle.
bool handles_exit(caf::local_actor& actor);

/// Whether that answer to a one-way message says more than that the actor ignores the message, as
/// `caf::drop` and an empty `optional` do.
inline bool is_failure(const caf::error& answer) {
  return answer && answer != caf::sec::unexpected_message &&
         answer != caf::sec::unexpected_response;
}

/// Fails the job for an error with which an actor has answered a message that has no sender.
void report_lost_error(progress_engine& engine, std::string_view actor, const error& cause);

/// The rest is for the thread that runs the actor.

/// Replaces those of its handlers that are still CAF's defaults, which would drop a message or end
/// the actor with nobody told.
void watch_failures(caf::scheduled_actor& actor);

/// Fails the job for an error that answers the current message, if that is one-way and its sender
/// is unknown or has ended.
void report_lost_error(caf::scheduled_actor& actor, const caf::error& answer);

/// Keeps track of the one-way messages that the actor has skipped, so that none is dropped unseen.
void note_skipped(caf::scheduled_actor& actor);
/// Undoes that, before a message that may be one of those.
void forget_skipped(caf::scheduled_actor& actor);
/// Whether a one-way message waits for it, skipped or not.
bool has_one_way_mail(caf::scheduled_actor& actor);

caf::result<caf::message> call_default_handler(caf::scheduled_actor& actor,
                                               caf::mailbox_element& message);

/// These two are for a `catch` block. The first does what CAF does for a handler's exception.
void end_for_exception(caf::scheduled_actor& actor, const caf::mailbox_element& message);
/// CAF lets an exception of a stream's functions through. This ends the actor and its streams.
void end_for_stream_exception(caf::scheduled_actor& actor);

/// Ends the actor. The failure is unhandled unless an observer or a requester learns of it.
void end_for_failure(caf::scheduled_actor& actor, const error& cause);

/// For an actor that has skipped its order to quit. If it awaits a response, which cannot come any
/// more, that request fails.
void fail_awaited_request(caf::scheduled_actor& actor);

}  // namespace odeon::detail
