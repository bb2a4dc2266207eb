#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "odeon/fabric/endpoint.hpp"
#include "odeon/qos/detail/protocols/admission.hpp"

namespace odeon::detail {

class rank_services;

// What a service endpoint needs of the machine, or of a simulation. Any thread may call these. They
// may block, and they throw.

/// Empty without the setting `key_file`.
std::optional<qos::job_key> load_service_key(const rank_services& services);

/// The numeric forms of `HOST:PORT`.
std::vector<std::string> resolve_service(const rank_services& services, std::string_view address);

std::unique_ptr<fabric::endpoint> open_server_endpoint(const rank_services& services,
                                                       const std::string& numeric_address);
/// One that `may_upgrade` also has the better transports that the settings allow.
std::unique_ptr<fabric::endpoint> open_client_endpoint(const rank_services& services,
                                                       const std::string& numeric_address,
                                                       bool may_upgrade);

qos::detail::challenge draw_challenge(rank_services& services);

}  // namespace odeon::detail
