#pragma once

#include <memory>

#include "sleeper.hpp"
#include "transport.hpp"

namespace odeon::fabric {

/// The way from the endpoint `id` to itself. `driver` must outlive it.
std::unique_ptr<transport> open_self_transport(endpoint_id id, sleeper& driver);

}  // namespace odeon::fabric
