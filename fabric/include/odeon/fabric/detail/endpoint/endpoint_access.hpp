#pragma once

#include "odeon/fabric/detail/transports/in_place_reader.hpp"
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

  /// As `take_short`, for one peer and a message of any size that takes one packet. It stays in the
  /// ring unless the reader takes it.
  static bool read_next(endpoint& at, peer_id from, tag label, in_place_reader& reader,
                        unsigned looks);

  /// For a tag that has a subscription.
  static void read_in_place(endpoint& at, tag label, in_place_reader& reader);

  /// For a peer that the endpoint knows. Any thread.
  static injector& injector_to(endpoint& at, peer_id peer);
  /// The largest message to such a peer that takes one packet. Any thread.
  static std::size_t packet_size(endpoint& at, peer_id peer);
  /// About how many bytes a shared ring to that peer holds, or 0 if the way to it is no such ring.
  static std::size_t ring_size(endpoint& at, peer_id peer);
};

}  // namespace odeon::fabric::detail
