#pragma once

// Decides what becomes of the messages that an actor leaves or gets once it has ended.

#include <caf/scheduled_actor.hpp>

namespace odeon::detail {

/// Reports the exception of a blocking actor that CAF is about to launch.
void watch_blocking(caf::local_actor& actor);

/// For an actor that has quit in its exit handler and still closes its streams. It fails the job
/// for a message that the actor is about to drop.
void report_if_late(caf::scheduled_actor& actor, const caf::mailbox_element& message);
/// Keeps such an actor's mailbox open after its streams have closed, until it is woken.
void keep_mailbox_open(caf::scheduled_actor& actor);

/// For an actor that has quit. Does what `finalize` does, but leaves the mailbox open, since CAF
/// drops the messages to a closed one unseen. Another thread may be running the actor afterwards.
void end_with_open_mailbox(caf::scheduled_actor& actor);

/// The turn of an actor that has ended. If its mailbox is open, this empties it, and closes it once
/// the exit handlers are done.
void drop_late_messages(caf::scheduled_actor& actor);

}  // namespace odeon::detail
