#pragma once

#include <caf/abstract_actor.hpp>
#include <caf/actor_control_block.hpp>
#include <vector>

namespace odeon::detail {

/// A stage on a request's forwarding stack, which follows the request for the actor that took it.
class request_relay {
 public:
  /// The request is answered, or is another actor's now.
  virtual void settle() = 0;

 protected:
  ~request_relay() = default;
};

/// Takes the relays off a forwarding stack, for a request that its earlier actor has delegated.
inline void hand_over_request(std::vector<caf::strong_actor_ptr>& stages) {
  std::erase_if(stages, [](const caf::strong_actor_ptr& stage) {
    auto* const relay = stage ? dynamic_cast<request_relay*>(stage->get()) : nullptr;
    if (relay != nullptr) relay->settle();
    return relay != nullptr;
  });
}

}  // namespace odeon::detail
