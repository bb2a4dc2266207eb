#pragma once

// Layers over a transport or a port, which do what a `fault_filter` says.

#include <memory>

#include "odeon/fabric/fault_filter.hpp"
#include "transports/datagram/datagram_port.hpp"
#include "transports/sleeper.hpp"
#include "transports/transport.hpp"

namespace odeon::fabric {

std::unique_ptr<datagram::port> with_faults(std::unique_ptr<datagram::port> inner,
                                            fault_filter& filter, sleeper& driver);

/// `time` must outlive it.
std::unique_ptr<transport> with_faults(std::unique_ptr<transport> inner, fault_filter& filter,
                                       const clock& time, sleeper& driver);

}  // namespace odeon::fabric
