// The actors of the actor rows. They are plain CAF, and the very same run on Odeon and on CAF's own
// scheduler and I/O module.

#pragma once

#include <caf/fwd.hpp>

namespace bench {

/// Serves the two actors below.
caf::behavior responder(caf::event_based_actor* self);

/// Each of these takes a count as `std::uint64_t`, does that many operations with `target`, a
/// `responder`, and answers with a `bool`: whether the results were right.
using driver = caf::behavior (*)(caf::event_based_actor* self, const caf::actor& target);

/// An operation is a request and its reply.
caf::behavior pinger(caf::event_based_actor* self, const caf::actor& target);

/// An operation is a send. The answer comes once `target` has handled them all.
caf::behavior streamer(caf::event_based_actor* self, const caf::actor& target);

}  // namespace bench
