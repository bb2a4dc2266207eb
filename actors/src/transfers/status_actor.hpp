#pragma once

#include <caf/actor.hpp>
#include <caf/message.hpp>
#include <functional>

#include "odeon/fabric/result.hpp"

namespace odeon::detail {

/// The actor of a channel. It has no mailbox, so it costs no turn: `report` answers
/// `caf::get_atom`, and `stop` takes an exit message, on the thread that sent it.
caf::actor make_status_actor(caf::actor_system& system, std::function<caf::message()> report,
                             std::function<void()> stop);

/// Tells its monitors and links.
void end_status_actor(const caf::actor& handle, const result<>& status);

}  // namespace odeon::detail
