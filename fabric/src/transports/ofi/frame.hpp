#pragma once

#include <cstdint>

#include "transports/transport.hpp"

namespace odeon::fabric::ofi {

/// A hello, data and a farewell make up the stream, and are sent until they are confirmed. The
/// others have no place in it, and whoever needs one that was lost asks again.
enum class frame_kind : std::uint64_t {
  hello = 1,      ///< First from a link. `label` is the receiver's id, the payload our name.
  data = 2,       ///< A packet.
  receipt = 3,    ///< Only carries the positions.
  farewell = 4,   ///< Last in the stream: the sender is closing.
  probe = 5,      ///< Asks for an answer. It introduces the sender as a hello does.
  resend = 6,     ///< Asks for the stream again from `received` on.
  dismissal = 7,  ///< The sender has given up on the receiver, and keeps nothing for it.
};

/// What starts every libfabric message. It is small enough to leave room in an injection.
struct frame_header {
  endpoint_id from = 0;
  /// Where the frame starts in the sender's stream. For one that has no place there, where the next
  /// will start.
  std::uint32_t position = 0;
  /// How much of the receiver's stream the sender has.
  std::uint32_t received = 0;
  tag label = 0;
  std::uint64_t remaining = 0;
  frame_kind kind = frame_kind::data;
};

/// What a frame weighs beside its payload: about what the provider spends to queue one.
inline constexpr std::uint32_t frame_load = 1024;

/// Positions count this, and wrap.
constexpr std::uint32_t load_of(bytes payload) noexcept {
  return frame_load + static_cast<std::uint32_t>(payload.size());
}

}  // namespace odeon::fabric::ofi
