#pragma once

// How the fragments of a write get from their ranks to an aggregator: in messages, or on one host
// by way of the rank's staging buffer.

#include <functional>

#include "move/stage.hpp"
#include "site/site.hpp"

namespace odeon::io::detail {

/// A rank's side: it ends once every ask is answered, and its staging buffer is empty again.
task<> hand_over_fragments(site& here, const stage& plan);

/// An aggregator's side: gives `use` the next fragment of that rank, as `pack` made it and with at
/// most that size. If it throws, what `use` was given may be wrong.
task<> receive_fragment(site& here, const contribution& theirs, std::uint64_t most,
                        const std::function<void(fabric::bytes)>& use);

}  // namespace odeon::io::detail
