#pragma once

#include <memory>
#include <vector>

#include "odeon/fabric/endpoint.hpp"
#include "transports/sleeper.hpp"
#include "transports/transport.hpp"

namespace odeon::fabric {

/// The transports that an endpoint's options name, in their order.
struct transport_list {
  endpoint_id id = 0;
  bool simulated = false;
  /// The least among the members.
  std::size_t max_payload = ~std::size_t{0};
  std::vector<std::unique_ptr<transport>> members;
};

/// `driver` must outlive the transports.
result<transport_list> open_transports(const endpoint_options& options, sleeper& driver);

}  // namespace odeon::fabric
