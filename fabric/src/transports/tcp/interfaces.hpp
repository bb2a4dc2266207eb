#pragma once

#include <string>
#include <string_view>

#include "transports/tcp/socket_address.hpp"

namespace odeon::fabric::tcp {

/// An address of that network interface, with port 0: an IPv4 one if it has any. For an empty name
/// it takes the fastest interface that has a link, and loopback only if there is no other.
result<socket_address> address_on(std::string_view interface);

/// The network interface that has this IP address. Empty if none has.
std::string interface_of(const socket_address& address);

}  // namespace odeon::fabric::tcp
