#pragma once

#include <memory>
#include <string_view>

#include "odeon/fabric/endpoint.hpp"
#include "transports/sleeper.hpp"
#include "transports/transport.hpp"

namespace odeon::fabric::ofi {

inline constexpr std::string_view name_prefix = "ofi:";

/// Reliable messages and RDMA of a libfabric provider. `driver` must outlive the transport.
result<std::unique_ptr<transport>> open_transport(endpoint_id id, std::string_view provider,
                                                  const endpoint_options& options, sleeper& driver);

}  // namespace odeon::fabric::ofi
