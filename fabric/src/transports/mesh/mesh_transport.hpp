#pragma once

#include <memory>
#include <string>

#include "transports/sleeper.hpp"
#include "transports/transport.hpp"

namespace odeon::fabric::mesh {

/// `tcp` with `endpoint_options::tcp_by_address`. It listens on the interface of the options, and
/// has one connection with each peer that it talks to.
result<std::unique_ptr<transport>> open_transport(endpoint_id id, const endpoint_options& options,
                                                  sleeper& driver);

/// The network interface that has the address in such a transport's contact. Empty if none has.
std::string interface_of(bytes encoded);

}  // namespace odeon::fabric::mesh
