#pragma once

#include <cstdint>

#include "odeon/actors/detail/wire.hpp"

namespace odeon::io::detail {

/// The numbers cross the wire.
enum class letter_kind : std::uint32_t {
  ask,       ///< From an aggregator, which has room for a portion.
  portion,   ///< The answer for a write.
  wish,      ///< The answer for a read: the portion without its elements.
  elements,  ///< The aggregator's answer to that.
  knock,     ///< To the keeper.
  admit,     ///< From the keeper, which has room for an errand.
  errand,
  findings,
  ask_nearby,  ///< As `ask`, from an aggregator that may read the rank's shelf.
  shelved,     ///< In place of a `portion`: where on the shelf it is.
  taken,       ///< From the aggregator, which has done with that place.
};

/// The start of every message between the agents of a file.
struct letterhead {
  letter_kind kind;
  /// These two name a portion of the stage that is under way.
  std::uint32_t share = 0;
  std::uint64_t portion = 0;
};

/// Throws `errc::malformed`.
inline letterhead head_of(fabric::bytes message) {
  letterhead head{};
  odeon::detail::reader{message}.read(&head, sizeof head);
  if (head.kind > letter_kind::taken)
    odeon::detail::reader::reject("a message about a file is of an unknown kind");
  return head;
}

}  // namespace odeon::io::detail
