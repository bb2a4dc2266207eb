#pragma once

#include <cstdint>

#include "odeon/fabric/buffer.hpp"

namespace odeon::qos::detail {

/// What a datagram is for. One that is for several things counts as the last of them.
enum class purport : std::uint8_t { ack, probe, resend, message };

/// Of what `ack_repair` wrote, and of a channel set's bare frame.
purport purport_of_repair(fabric::bytes datagram);
purport purport_of_frame(fabric::bytes frame);

}  // namespace odeon::qos::detail
