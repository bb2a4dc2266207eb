#pragma once

#include <memory>

#include "transports/datagram/datagram_port.hpp"

namespace odeon::fabric {

/// A port whose datagrams are the packets of a real, reliable transport.
std::unique_ptr<datagram::port> tunnel_through(std::unique_ptr<transport> inner);

}  // namespace odeon::fabric
