// The workloads of the family `actor-workloads`. They are plain CAF, and the very same run on Odeon
// and on CAF's own scheduler.

#pragma once

#include <caf/fwd.hpp>
#include <cstddef>
#include <map>
#include <string_view>

namespace bench {

/// The actors of a crowd, and the operations in one of its rounds.
inline constexpr std::size_t crowd_size = 100;

/// An actor that takes a number of rounds as `std::uint64_t`, spawns a crowd that plays them, and
/// answers with a `bool`: whether the results were right.
using crowd_leader = caf::behavior (*)(caf::event_based_actor* self);

/// By name. An operation is:
///
/// - `fan-in`: a message from one of many senders to one receiver;
/// - `ring`: a hop of a token around a ring;
/// - `tree`: a leaf of a binary tree of actors, which each spawn two and add up their answers;
/// - `chatter`: a message to a random other actor, and its answer;
/// - `clients`: a request with a timeout from one of many clients to one server.
std::map<std::string_view, crowd_leader> crowd_leaders();

}  // namespace bench
