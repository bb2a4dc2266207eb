#pragma once

#include <caf/actor_control_block.hpp>
#include <caf/mailbox_element.hpp>
#include <cstdint>
#include <map>
#include <utility>

#include "odeon/qos/detail/engine/peer_link.hpp"

namespace odeon::detail {

/// The requests that this rank's actors have sent to other ranks, so that a loss can answer them.
/// Only a job that survives losses keeps one. Any thread may call it.
class request_log {
 public:
  /// For a message that is about to leave. Throws if it is a request, and the link is lost.
  void note_sent(const peer_link& link, const caf::mailbox_element& message);
  void note_arrived(caf::actor_id target, const caf::mailbox_element& message);

  void forget(caf::actor_id sender, caf::message_id id);
  /// Once the link counts as lost.
  void answer_all(const peer_link& link);

 private:
  struct open_request {
    caf::weak_actor_ptr sender;
    caf::message_id answer;
    int rank;
  };

  spin_lock lock_;
  /// By the sender's id and the request's.
  std::map<std::pair<caf::actor_id, std::uint64_t>, open_request> open_;
  /// Those whose sender has ended are swept out whenever the map has doubled.
  std::size_t next_sweep_ = 0;
};

}  // namespace odeon::detail
