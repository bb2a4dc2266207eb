#pragma once

#include <memory>

#include "odeon/fabric/endpoint.hpp"
#include "transports/transport.hpp"

namespace odeon::fabric::shm {

/// Rings in shared memory, one for each direction between two endpoints of one user on one host.
result<std::unique_ptr<transport>> open_transport(endpoint_id id, const endpoint_options& options);

}  // namespace odeon::fabric::shm
