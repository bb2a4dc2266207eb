#pragma once

#include <string>

#include "odeon/fabric/buffer.hpp"

namespace odeon::fabric::ofi {

/// The network interface that has the IP address in a port's name. Empty if it holds none.
std::string interface_of(bytes name);

}  // namespace odeon::fabric::ofi
