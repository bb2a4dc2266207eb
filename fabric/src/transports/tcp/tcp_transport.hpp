#pragma once

#include <memory>

#include "transports/sleeper.hpp"
#include "transports/transport.hpp"

namespace odeon::fabric::tcp {

/// The kernel's own sockets. Each connection that it dials or accepts is a new peer, under an id
/// that only this endpoint knows.
result<std::unique_ptr<transport>> open_transport(duration patience, sleeper& driver);

}  // namespace odeon::fabric::tcp
