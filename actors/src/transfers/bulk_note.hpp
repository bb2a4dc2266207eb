#pragma once

#include <cstdint>
#include <string>

#include "odeon/actors/detail/codec/wire.hpp"
#include "odeon/fabric/memory.hpp"

namespace odeon::detail {

/// What the two ends of a bulk transfer tell each other, each on an ACK channel of its own.
struct bulk_note {
  /// It travels as the message's label.
  enum class kind : std::uint8_t {
    offer,      ///< From the sender: `label`, and the size in `bytes`.
    accept,     ///< From the receiver: the `key` of its memory.
    progress,   ///< From the sender: that many `bytes` are there.
    withdraw,   ///< From the sender, which has failed for the reason in `code` and `text`.
    turn_down,  ///< The same from the receiver.
  };

  /// Throws `errc::malformed`.
  static bulk_note read(std::uint64_t label, fabric::bytes body);
  void write(writer& out) const;

  kind what = kind::offer;
  /// The sender's number for the transfer.
  std::uint64_t id = 0;
  std::uint64_t label = 0;
  std::uint64_t bytes = 0;
  fabric::memory_key key{};
  errc code{};
  std::string text{};
};

}  // namespace odeon::detail
