#include <fmt/format.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <memory>

#include "commands.hpp"
#include "odeon/fabric/detail/posix.hpp"
#include "odeon/fabric/endpoint.hpp"
#include "odeon/runtime/detail/cpu_shares.hpp"
#include "odeon/runtime/detail/settings.hpp"

namespace odeon::command {
namespace {

void print_row(std::string_view name, std::string_view value) {
  fmt::print("  {:<12} {}\n", name, value);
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
  std::vector<std::string> names{"self", "shm", "ofi:tcp", "ofi:verbs"};
  if (settings.transport != "auto" && std::ranges::count(names, settings.transport) == 0)
    names.push_back(settings.transport);

  fmt::print("\nTransports\n");
  for (const std::string& name : names) {
    fabric::endpoint_options options{.transports = {name}, .interface = settings.interface};
    // A network card has no loopback interface.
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

void print_devices() {
  fmt::print("\nDevices\n");
  for (const auto& [name, addresses] : addresses_by_interface())
    print_row(name, fmt::to_string(fmt::join(addresses, " ")));

  std::vector<std::string> cards;
  std::error_code no_driver;
  for (const auto& card : std::filesystem::directory_iterator{"/sys/class/infiniband", no_driver})
    cards.push_back(card.path().filename());
  std::ranges::sort(cards);
  print_row("RDMA", cards.empty() ? "none" : fmt::to_string(fmt::join(cards, " ")));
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

void print_placement(const detail::topology& host, int ranks, const config& settings) {
  const bool crowded = detail::share_of(host, 0, ranks, settings).oversubscribed;
  fmt::print("\nPlacement{}\n", crowded ? " (more workers than CPUs)" : "");
  for (int rank = 0; rank < ranks; ++rank) {
    int worker = 0;
    for (const detail::cpu_list& cpus : detail::share_of(host, rank, ranks, settings).worker_cpus)
      fmt::print("  rank {} worker {}: {}\n", rank, worker++,
                 cpus.empty() ? "unbound" : "CPU " + show_cpus(cpus));
  }
}

}  // namespace

int info(int ranks, const config& settings) {
  const detail::topology host = *detail::read_topology();
  fmt::print("Settings\n");
  for (const detail::setting& each : detail::all_settings())
    print_row(each.name, each.show(settings));
  print_transports(settings);
  print_devices();
  print_topology(host);
  print_placement(host, ranks, settings);
  if (std::fflush(stdout) != 0) throw detail::system_failure("cannot write to standard output");
  return 0;
}

}  // namespace odeon::command
