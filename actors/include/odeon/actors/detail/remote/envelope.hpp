#pragma once

#include <caf/fwd.hpp>
#include <caf/mailbox_element.hpp>
#include <cstdint>

#include "odeon/actors/detail/codec/wire.hpp"
#include "odeon/qos/detail/engine/peer_link.hpp"

namespace odeon::detail {

/// Writes a message's id, sender, forwarding stack and content.
void write_envelope(writer& out, const caf::mailbox_element& message);

/// The message returns `cost` to the link when it is destroyed. If a request's content cannot be
/// decoded, its sender is told, and this gives null.
caf::mailbox_element_ptr read_envelope(reader& in, peer_link& from, std::uint64_t cost);

}  // namespace odeon::detail
