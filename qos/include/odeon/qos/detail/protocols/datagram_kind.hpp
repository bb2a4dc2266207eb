#pragma once

#include <cstdint>

#include "odeon/fabric/buffer.hpp"

namespace odeon::qos::detail {

/// What a datagram is for. One that is for several things counts as the last of them.
enum class datagram_kind : std::uint8_t { ack, probe, resend, message };

/// Of what `ack_repair` wrote, and of a channel set's bare frame.
datagram_kind kind_of_repair(fabric::bytes datagram);
datagram_kind kind_of_frame(fabric::bytes frame);

}  // namespace odeon::qos::detail
