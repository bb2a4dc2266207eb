#pragma once

// Decides what becomes of the messages that an actor leaves or gets once it has ended.

#include <caf/scheduled_actor.hpp>

namespace odeon::detail {

/// Reports the exception of a blocking actor that CAF is about to launch.
void watch_blocking(caf::local_actor& actor);

/// For an actor that has quit. Does what `finalize` does, but leaves the mailbox open, since CAF
/// drops the messages to a closed one unseen. Another thread may be running the actor afterwards.
void end_with_open_mailbox(caf::scheduled_actor& actor);

/// The turn of an actor that has ended. If its mailbox is open, this empties it, and closes it once
/// the exit handlers are done.
void drop_late_messages(caf::scheduled_actor& actor);

}  // namespace odeon::detail
