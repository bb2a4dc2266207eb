#pragma once

#include <cstddef>
#include <memory>

#include "odeon/fabric/repair.hpp"

namespace odeon::qos {

/// For `endpoint_options::repair`: the ACK protocol, which makes `ofi:udp` and a `sim` of datagrams
/// reliable. It never gives up by itself.
std::unique_ptr<fabric::repair> ack_repair(std::size_t datagram_size, fabric::buffer_pool& pool);

}  // namespace odeon::qos
