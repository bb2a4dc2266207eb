#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "transports/transport.hpp"

namespace odeon::fabric::datagram {

enum class content : std::uint8_t {
  whole = 1,     ///< A tag, then a message.
  fragment = 2,  ///< A `fragment_header`, then a part of a message.
  stream = 3,    ///< What a `repair` wrote.
  farewell = 4,  ///< Nothing: the sender has closed, or reads no more.
};

/// A datagram is a checksum, the sender's id, the kind, the contact's size, the contact and the
/// body. The receiver's id seeds the checksum, so one for an earlier user of the address fails too.
struct envelope {
  static constexpr std::size_t header_size = 18;

  /// Nothing, if it is damaged or for another endpoint.
  static std::optional<envelope> open(bytes datagram, endpoint_id self) noexcept;

  /// Writes the header and the contact in front of a body that lies in `room` at `body_start`, and
  /// returns the whole.
  [[nodiscard]] bytes seal(std::span<std::byte> room, std::size_t body_start,
                           endpoint_id to) const noexcept;

  endpoint_id from = 0;
  content kind = content::whole;
  /// Empty once the sender has heard from the receiver.
  bytes contact;
  bytes body;
};

}  // namespace odeon::fabric::datagram
