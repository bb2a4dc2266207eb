#include "services/open_endpoint.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "odeon/fabric/host_port.hpp"
#include "odeon/runtime/detail/launch/nics.hpp"
#include "odeon/runtime/detail/services/key_file.hpp"
#include "services/rank_services.hpp"

namespace odeon::detail {
namespace {

/// The NICs that are worth a try.
nic_names nics_for(const config& settings, const std::string& address) {
  const bool is_demanded = settings.transport == "ofi:verbs";
  if (!is_demanded && (settings.transport != "auto" || fabric::is_loopback(address))) return {};
  nic_names nics = active_nics();
  if (is_demanded ? !settings.interface.empty() || nics.empty()
                  : std::ranges::count(nics, settings.interface) != 0)
    return {settings.interface};
  return nics;
}

std::unique_ptr<fabric::endpoint> open_service_endpoint(const rank_services& services,
                                                        fabric::endpoint_options options,
                                                        bool with_shm, const nic_names& nics) {
  const config& settings = services.settings();
  if (fabric::sim_network* const network = services.needs().simulated) {
    options.transports = {"sim"};
    options.network = network;
    return fabric::endpoint::open(options).value();
  }
  options.patience =
      settings.failure_timeout == duration::zero() ? duration::max() : settings.failure_timeout;
  options.transports = {"ofi:verbs", "tcp"};
  if (with_shm) options.transports.insert(options.transports.begin(), "shm");
  for (const std::string& nic : nics) {
    options.interface = nic;
    result<std::unique_ptr<fabric::endpoint>> opened = fabric::endpoint::open(options);
    if (opened || settings.transport == "ofi:verbs") return std::move(opened).value();
    services.log().write(log_level::warning, -1,
                         fmt::format("the card {} does not open: {}", nic, opened.error().what()));
  }
  std::erase(options.transports, "ofi:verbs");
  return fabric::endpoint::open(options).value();
}

}  // namespace

std::optional<qos::job_key> load_service_key(const rank_services& services) {
  if (services.settings().key_file.empty()) return std::nullopt;
  return read_key_file(services.settings().key_file).value();
}

std::vector<std::string> resolve_service(const rank_services& services, std::string_view address) {
  if (services.is_simulated()) return {std::string{address}};
  return fabric::resolve(address).value();
}

std::unique_ptr<fabric::endpoint> open_server_endpoint(const rank_services& services,
                                                       const std::string& numeric_address) {
  const config& settings = services.settings();
  // The link's own limits come first, since they can tell the client why.
  const std::size_t most_waiting = 2 * (settings.client_queue + settings.client_message);
  return open_service_endpoint(
      services,
      {.interface = {},
       .max_message = largest_frame(std::min(settings.client_message, smallest_bulk_frame)),
       .max_backlog = most_waiting + bulk_options{}.max_memory,
       .guarded = true},
      true, nics_for(settings, numeric_address));
}

std::unique_ptr<fabric::endpoint> open_client_endpoint(const rank_services& services,
                                                       const std::string& numeric_address,
                                                       bool may_upgrade) {
  const config& settings = services.settings();
  return open_service_endpoint(
      services,
      {.interface = {}, .max_message = largest_frame(smallest_bulk_frame), .guarded = true},
      may_upgrade && settings.transport != "tcp" && !settings.transport.starts_with("ofi:"),
      may_upgrade ? nics_for(settings, numeric_address) : nic_names{});
}

qos::detail::challenge draw_challenge(rank_services& services) {
  qos::detail::challenge drawn{};
  if (!services.is_simulated()) {
    qos::fill_random(drawn);
  } else {
    std::ranges::generate(drawn, [&] { return static_cast<std::byte>(services.needs().random()); });
  }
  return drawn;
}

}  // namespace odeon::detail
