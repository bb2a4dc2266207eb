#pragma once

#include <caf/fwd.hpp>

namespace odeon::detail {

/// A request to an actor that waits for its answer.
struct pending_request {
  void* receiver;
  /// Given the answer, which may be an error, and the actor's rank.
  void (*finish)(void* receiver, caf::mailbox_element& answer, int rank) noexcept;
};

}  // namespace odeon::detail
