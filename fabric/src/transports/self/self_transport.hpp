#pragma once

#include <memory>

#include "transports/sleeper.hpp"
#include "transports/transport.hpp"

namespace odeon::fabric {

/// The way from the endpoint `id` to itself. `driver` must outlive it.
std::unique_ptr<transport> open_self_transport(endpoint_id id, sleeper& driver);

}  // namespace odeon::fabric
