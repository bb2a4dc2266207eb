#pragma once

#include "odeon/fabric/detail/transports/link.hpp"
#include "odeon/fabric/detail/transports/short_message.hpp"
#include "odeon/fabric/endpoint.hpp"

namespace odeon::fabric::detail {

/// The ways past an endpoint's queues and tables, for the layer that sends most of its messages.
struct endpoint_access {
  /// For the driver, once it has emptied the queue that subscribes to `label`. Makes about `looks`
  /// looks at this host's rings, and takes the first packet if it is a short message with that tag.
  /// It leaves any other packet, and all other work, to `progress`.
  static bool take_short(endpoint& at, tag label, short_message& into, unsigned looks);

  /// For a peer that the endpoint knows. Any thread.
  static injector& injector_to(endpoint& at, peer_id peer);
};

}  // namespace odeon::fabric::detail
