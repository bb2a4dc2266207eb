#include "transports/transports.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/random.hpp"
#include "odeon/fabric/sim_network.hpp"
#include "transports/datagram/datagram_transport.hpp"
#include "transports/faults/faulty.hpp"
#include "transports/faults/tunnel.hpp"
#include "transports/mesh/mesh_transport.hpp"
#include "transports/ofi/ofi_transport.hpp"
#include "transports/ofi/udp_port.hpp"
#include "transports/self/self_transport.hpp"
#include "transports/shm/shm_transport.hpp"
#include "transports/sim/sim_transport.hpp"
#include "transports/tcp/tcp_transport.hpp"

namespace odeon::fabric {
namespace {

constexpr std::size_t longest_name = 64;

bool is_known(std::string_view name) {
  if (name.starts_with(ofi::name_prefix))
    return name.size() > ofi::name_prefix.size() && name.size() <= longest_name;
  return name == "self" || name == "shm" || name == "tcp" || name == "sim";
}

result<> check_names(const endpoint_options& options, bool simulated) {
  const auto invalid = [](const std::string& why) { return error{errc::invalid_argument, why}; };
  const auto& names = options.transports;
  if (names.empty() || names.size() > sleeper::most_transports)
    return invalid(fmt::format("an endpoint takes 1 to {} transports", sleeper::most_transports));
  for (const std::string& name : names) {
    if (!is_known(name)) {
      return invalid(fmt::format(
          "unknown transport '{}': expected self, shm, ofi:PROVIDER, tcp or sim", name));
    }
    if (std::ranges::count(names, name) > 1)
      return invalid(fmt::format("transport '{}' is named twice", name));
    if (simulated && name != "sim" && name != "self")
      return invalid(fmt::format("transport '{}' cannot be used beside sim", name));
  }
  if (simulated && options.network == nullptr) return invalid("transport 'sim' needs a network");
  return {};
}

result<std::unique_ptr<transport>> open_one(std::string_view name, endpoint_id id,
                                            const endpoint_options& options, sleeper& driver) {
  const auto over = [&](std::unique_ptr<datagram::port> wire) {
    if (options.faults != nullptr) wire = with_faults(std::move(wire), *options.faults, driver);
    return datagram::open_transport(id, std::move(wire), options, driver);
  };
  const auto filtered = [&](std::unique_ptr<transport> reliable, const clock& time) {
    if (options.faults == nullptr) return reliable;
    return with_faults(std::move(reliable), *options.faults, time, driver);
  };
  if (name == "self") return open_self_transport(id, driver);
  if (name == "sim") {
    if (auto wire = open_sim_port(id, *options.network)) return over(std::move(wire));
    return filtered(open_sim_transport(id, *options.network), options.network->clock());
  }
  if (name == ofi::udp_name) {
    auto wire = ofi::open_udp_port(options.interface);
    if (!wire) return wire.error();
    return over(std::move(*wire));
  }
  static const real_clock machine_time;
  if (name == "tcp" && !options.tcp_by_address) {
    auto sockets = tcp::open_transport(options.patience, driver);
    if (!sockets) return sockets;
    return filtered(std::move(*sockets), machine_time);
  }
  auto real = [&] {
    if (name == "shm") return shm::open_transport(id, options);
    if (name == "tcp") return mesh::open_transport(id, options, driver);
    return ofi::open_transport(id, name.substr(ofi::name_prefix.size()), options, driver);
  }();
  if (!real) return real;
  if (options.as_datagrams) return over(tunnel_through(std::move(*real)));
  return filtered(std::move(*real), machine_time);
}

}  // namespace

result<transport_list> open_transports(const endpoint_options& options, sleeper& driver) {
  transport_list list;
  list.simulated = std::ranges::count(options.transports, "sim") != 0;
  if (auto checked = check_names(options, list.simulated); !checked) return checked.error();

  const result<endpoint_id> id = list.simulated ? next_sim_id(*options.network) : random_word();
  if (!id) return id.error();
  list.id = *id;

  for (const std::string& name : options.transports) {
    auto opened = open_one(name, list.id, options, driver);
    if (!opened) {
      return error{opened.error().code(),
                   fmt::format("transport '{}': {}", name, opened.error().what())};
    }
    list.max_payload = std::min(list.max_payload, (*opened)->max_payload());
    list.members.push_back(std::move(*opened));
  }
  return list;
}

}  // namespace odeon::fabric
