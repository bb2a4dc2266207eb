#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <sys/resource.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <memory>

#include "commands.hpp"
#include "odeon/fabric/detail/base/posix.hpp"
#include "odeon/fabric/endpoint.hpp"
#include "odeon/runtime/detail/launch/cpu_shares.hpp"
#include "odeon/runtime/detail/launch/nics.hpp"
#include "odeon/runtime/detail/launch/settings.hpp"
#include "rdma_check.hpp"

namespace odeon::command {
namespace {

void print_row(std::string_view name, std::string_view value) {
  fmt::print("  {:<13} {}\n", name, value);
}

/// As in "0-3,8". The list is sorted.
std::string show_cpus(const detail::cpu_list& cpus) {
  std::vector<std::string> runs;
  for (auto first = cpus.begin(); first != cpus.end();) {
    auto last = first;
    while (last + 1 != cpus.end() && last[1] == *last + 1) ++last;
    runs.push_back(first == last ? fmt::to_string(*first) : fmt::format("{}-{}", *first, *last));
    first = last + 1;
  }
  return fmt::to_string(fmt::join(runs, ","));
}

/// Opening an endpoint sends nothing.
void print_transports(const config& settings) {
  std::vector<std::string> names{"self", "shm", "tcp", "ofi:tcp", "ofi:verbs"};
  if (settings.transport != "auto" && std::ranges::count(names, settings.transport) == 0)
    names.push_back(settings.transport);

  fmt::print("\nTransports\n");
  for (const std::string& name : names) {
    fabric::endpoint_options options{
        .transports = {name}, .interface = settings.interface, .tcp_by_address = true};
    // A NIC has no loopback interface.
    if (options.interface.empty() && name != "ofi:verbs") options.interface = "lo";
    const auto opened = fabric::endpoint::open(options);
    print_row(name, opened ? "opens" : fmt::format("does not open: {}", opened.error().what()));
  }
}

std::map<std::string, std::vector<std::string>> addresses_by_interface() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) throw detail::system_failure("cannot list network interfaces");
  const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> owner{first, ::freeifaddrs};

  std::map<std::string, std::vector<std::string>> found;
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr || (each->ifa_flags & IFF_UP) == 0) continue;
    const socklen_t size =
        each->ifa_addr->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
    std::array<char, NI_MAXHOST> text{};
    if (::getnameinfo(each->ifa_addr, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) ==
        0)
      found[each->ifa_name].emplace_back(text.data());
  }
  return found;
}

void print_devices(const detail::nic_names& usable) {
  fmt::print("\nDevices\n");
  for (const auto& [name, addresses] : addresses_by_interface())
    print_row(name, fmt::to_string(fmt::join(addresses, " ")));

  std::vector<std::string> nics;
  std::error_code no_driver;
  for (const auto& nic : std::filesystem::directory_iterator{"/sys/class/infiniband", no_driver})
    nics.push_back(nic.path().filename());
  std::ranges::sort(nics);
  for (std::string& name : nics)
    if (std::ranges::count(usable, name) == 0) name += "(unused)";
  print_row("RDMA", nics.empty() ? "none" : fmt::to_string(fmt::join(nics, " ")));
}

void print_rdma_findings() {
  rlimit locked{};
  if (::getrlimit(RLIMIT_MEMLOCK, &locked) != 0)
    throw detail::system_failure("cannot read the lock limit");
  fmt::print("\nInfiniBand\n");
  for (const rdma_finding& each :
       check_rdma({.addresses = addresses_by_interface(), .lock_limit_bytes = locked.rlim_cur})) {
    print_row(each.subject, each.state);
    if (!each.remedy.empty()) print_row("", "remedy: " + each.remedy);
  }
}

void print_topology(const detail::topology& host) {
  std::size_t cpus = 0;
  for (const detail::cpu_list& core : host.cores) cpus += core.size();
  fmt::print("\nTopology\n");
  print_row("processor", host.model);
  print_row("packages", fmt::to_string(host.packages));
  print_row("NUMA nodes", fmt::to_string(host.numa_nodes));
  print_row("cores", fmt::to_string(host.cores.size()));
  print_row("CPUs", fmt::to_string(cpus));
  print_row("allowed CPUs", show_cpus(host.allowed));
}

std::string show_binding(const detail::cpu_list& cpus) {
  return cpus.empty() ? "unbound" : "CPU " + show_cpus(cpus);
}

/// What each rank would use for `ofi:verbs`, or an empty name.
detail::nic_names choose_cards(const std::vector<detail::placement>& shares,
                               detail::nic_names usable, const config& settings) {
  if (!settings.interface.empty())
    std::erase_if(usable, [&](const std::string& name) { return name != settings.interface; });
  const std::vector<detail::nic> nics = detail::locate_nics(usable);
  std::vector<detail::nic_names> nearest;
  nearest.reserve(shares.size());
  for (const detail::placement& share : shares)
    nearest.push_back(detail::nearest_nics(nics, share.cpus));
  return detail::share_out(nearest);
}

void print_placement(const detail::topology& host, const detail::nic_names& usable, int ranks,
                     const config& settings) {
  std::vector<detail::placement> shares;
  shares.reserve(static_cast<std::size_t>(ranks));
  for (int rank = 0; rank < ranks; ++rank)
    shares.push_back(detail::share_of(host, rank, ranks, settings));
  const detail::nic_names nics = choose_cards(shares, usable, settings);

  fmt::print("\nPlacement{}\n", shares.front().oversubscribed ? " (more threads than CPUs)" : "");
  fmt::print("  scheduler: {}\n", settings.scheduler == "auto" ? "floating" : settings.scheduler);
  for (std::size_t rank = 0; rank < shares.size(); ++rank) {
    for (int worker = 0; const detail::cpu_list& cpus : shares[rank].worker_cpus)
      fmt::print("  rank {} worker {}: {}\n", rank, worker++, show_binding(cpus));
    if (settings.scheduler == "dedicated")
      fmt::print("  rank {} scheduler: {}\n", rank, show_binding(shares[rank].scheduler_cpu));
    if (!nics[rank].empty()) fmt::print("  rank {} card: {}\n", rank, nics[rank]);
  }
}

}  // namespace

int info(int ranks, const config& settings) {
  const detail::topology host = *detail::read_topology();
  fmt::print("Settings\n");
  for (const detail::setting& each : detail::all_settings())
    print_row(each.name, each.show(settings));
  print_transports(settings);
  const detail::nic_names usable = detail::active_nics();
  print_devices(usable);
  print_rdma_findings();
  print_topology(host);
  print_placement(host, usable, ranks, settings);
  if (std::fflush(stdout) != 0) throw detail::system_failure("cannot write to standard output");
  return 0;
}

}  // namespace odeon::command
