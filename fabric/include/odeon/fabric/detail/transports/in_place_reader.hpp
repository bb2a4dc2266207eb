#pragma once

#include "odeon/fabric/completion_queue.hpp"

namespace odeon::fabric::detail {

/// Is offered a subscription's messages while they still lie in their transport, which saves a
/// copy. That happens only while the subscription's queue is empty, so order is kept.
class in_place_reader {
 public:
  /// Returns false, having done nothing, to have the message queued. It runs inside `progress`, and
  /// so may not use the endpoint.
  virtual bool try_read(peer_id from, bytes message) noexcept = 0;

 protected:
  ~in_place_reader() = default;
};

}  // namespace odeon::fabric::detail
