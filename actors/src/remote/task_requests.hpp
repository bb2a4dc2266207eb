#pragma once

#include <caf/actor_control_block.hpp>
#include <caf/mailbox_element.hpp>
#include <string>
#include <vector>

#include "odeon/actors/detail/remote/pending_request.hpp"

namespace odeon::detail {

/// The sender of the requests that tasks make. An answer completes its request on the thread that
/// delivers it, with no mailbox in between. Any thread may call it.
class task_requests {
 public:
  explicit task_requests(caf::actor_system& system);

  /// The request as a message to an actor on `rank`, which the caller must deliver.
  caf::mailbox_element_ptr open(caf::message content, const pending_request& pending, int rank);

  [[nodiscard]] caf::actor_control_block& sender() const noexcept { return *actor_; }

  /// Answers every open request with `reason`.
  void fail_all(const caf::error& reason);
  void describe_waits(std::vector<std::string>& waits) const;

 private:
  caf::strong_actor_ptr actor_;
};

}  // namespace odeon::detail
