#pragma once

// Layers over a transport or a port, which do what a `fault_filter` says.

#include <memory>

#include "datagram/datagram_port.hpp"
#include "odeon/fabric/fault_filter.hpp"
#include "sleeper.hpp"
#include "transport.hpp"

namespace odeon::fabric {

std::unique_ptr<datagram::port> with_faults(std::unique_ptr<datagram::port> inner,
                                            fault_filter& filter, sleeper& driver);

/// `time` must outlive it.
std::unique_ptr<transport> with_faults(std::unique_ptr<transport> inner, fault_filter& filter,
                                       const clock& time, sleeper& driver);

}  // namespace odeon::fabric
