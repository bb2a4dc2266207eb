#pragma once

#include <caf/actor.hpp>

namespace odeon::detail {

/// The actor that serves `aout`. CAF's own takes a thread.
caf::actor spawn_printer(caf::actor_system& system);

}  // namespace odeon::detail
