#pragma once

// Elements that write numbered letters to each other while they move.

#include <cstdint>
#include <odeon/odeon.hpp>

namespace odeon::test {

/// Collective. Every rank and every element sends `letters` to each of some elements, by every
/// call, and they all move at random meanwhile. Throws unless each came once and in order. Gives
/// how often elements have arrived on another rank.
task<std::int64_t> write_while_moving(runtime& rt, int elements, int letters);

}  // namespace odeon::test
