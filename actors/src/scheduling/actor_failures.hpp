#pragma once

// Decides who hears of an actor's failure.

#include <caf/attachable.hpp>
#include <caf/scheduled_actor.hpp>
#include <string>

#include "odeon/fabric/error.hpp"

namespace odeon::detail {

/// An attachable of the runtime's own, which tells the program nothing.
class bookkeeping : public caf::attachable {};

/// Such as "actor 7 'counter'", or "element 3 (actor 7 'cell')". Any thread.
std::string describe_actor(const caf::local_actor& actor);

/// Whether anybody who lives monitors the actor, or is linked to it. Any thread.
bool has_observers(caf::abstract_actor& actor);

/// Does what it can for a detached or blocking actor, whose turns no worker sees. Any thread.
void watch_own_thread(caf::local_actor& actor);

/// The rest is for the thread that runs the actor.

/// Replaces those of its handlers that are still CAF's defaults, which would drop a message or end
/// the actor with nobody told.
void watch_failures(caf::scheduled_actor& actor);

/// Ends the actor. The failure is unhandled unless an observer or a requester learns of it.
void end_for_failure(caf::scheduled_actor& actor, const error& cause);

/// For an actor that has skipped its order to quit. If it awaits a response, which cannot come any
/// more, that request fails.
void fail_awaited_request(caf::scheduled_actor& actor);

}  // namespace odeon::detail
