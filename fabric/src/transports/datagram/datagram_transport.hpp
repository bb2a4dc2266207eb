#pragma once

#include <memory>

#include "odeon/fabric/endpoint.hpp"
#include "transports/datagram/datagram_port.hpp"
#include "transports/sleeper.hpp"

namespace odeon::fabric::datagram {

/// A transport over that port, which is reliable if the options give a repair. `driver` must
/// outlive it.
std::unique_ptr<transport> open_transport(endpoint_id id, std::unique_ptr<port> wire,
                                          const endpoint_options& options, sleeper& driver);

}  // namespace odeon::fabric::datagram
