#pragma once

#include <cstdint>

#include "odeon/actors/detail/codec/wire.hpp"

namespace odeon::io::detail {

/// The numbers cross the wire.
enum class message_kind : std::uint32_t {
  ask,           ///< From an aggregator, which has room for a fragment.
  fragment,      ///< The answer for a write.
  read_request,  ///< The answer for a read: the fragment without its elements.
  elements,      ///< The aggregator's answer to that.
  ask_turn,      ///< To the metadata owner.
  admit,         ///< From the metadata owner, which has room for a metadata request.
  metadata_request,
  metadata_reply,
  ask_nearby,  ///< As `ask`, from an aggregator that may read the rank's staging buffer.
  staged,      ///< In place of a `fragment`: where in the staging buffer it is.
  taken,       ///< From the aggregator, which has done with that place.
  piece,       ///< Part of a message between ranks that are no neighbours.
  credit,      ///< From a rank that has passed pieces on.
};

/// The start of every message between the aggregators of a file.
struct message_header {
  message_kind kind;
  /// These two name a fragment of the stage that is under way.
  std::uint32_t share = 0;
  std::uint64_t fragment = 0;
  /// As a rank of the file's team.
  std::uint64_t sender = 0;
};

/// What follows that in a `piece`. It is about the whole message.
struct piece_header {
  std::uint32_t source = 0;
  std::uint32_t target = 0;
  std::uint64_t size = 0;
};

/// Throws `errc::malformed`.
inline message_header head_of(fabric::bytes message) {
  message_header head{};
  odeon::detail::reader{message}.read(&head, sizeof head);
  if (head.kind > message_kind::credit)
    odeon::detail::reader::reject("a message about a file is of an unknown kind");
  return head;
}

}  // namespace odeon::io::detail
