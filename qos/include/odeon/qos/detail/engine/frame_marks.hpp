#pragma once

#include <cstdint>

#include "odeon/fabric/buffer.hpp"
#include "odeon/qos/detail/engine/recorder.hpp"

// What a recorder is told of links.

namespace odeon::detail {

/// The header must be sealed, or checked. Credit and the probes for a deadlock are left out.
void mark_link_frame(recorder& to, activity way, int peer, fabric::bytes frame,
                     std::size_t further_entries = 0);

/// `number` counts the frames of a stream from 1, and is 0 for a datagram.
void mark_channel_frame(recorder& to, activity way, int peer, fabric::bytes frame,
                        std::uint64_t number);

/// A producer waits for credit.
happening stall_on(int peer) noexcept;

}  // namespace odeon::detail
