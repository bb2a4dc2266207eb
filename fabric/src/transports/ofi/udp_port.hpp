#pragma once

#include <memory>
#include <string_view>

#include "transports/datagram/datagram_port.hpp"

namespace odeon::fabric::ofi {

inline constexpr std::string_view udp_name = "ofi:udp";

/// The datagrams of libfabric's `udp` provider.
result<std::unique_ptr<datagram::port>> open_udp_port(std::string_view interface);

}  // namespace odeon::fabric::ofi
