#pragma once

#include <memory>

#include "odeon/fabric/sim_network.hpp"
#include "transports/datagram/datagram_port.hpp"
#include "transports/transport.hpp"

namespace odeon::fabric {

/// An id that follows from the network's seed.
endpoint_id next_sim_id(sim_network& network);

/// Joins the network, which must outlive the transport.
std::unique_ptr<transport> open_sim_transport(endpoint_id id, sim_network& network);

/// The same for a network of datagrams. Null for a reliable one.
std::unique_ptr<datagram::port> open_sim_port(endpoint_id id, sim_network& network);

}  // namespace odeon::fabric
