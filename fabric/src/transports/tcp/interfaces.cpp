#include "transports/tcp/interfaces.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netinet/in.h>

#include <algorithm>
#include <cstring>
#include <fstream>
#include <memory>
#include <set>
#include <tuple>
#include <vector>

#include "base/system.hpp"

namespace odeon::fabric::tcp {
namespace {

struct interface_address {
  std::string name;
  unsigned flags = 0;
  socket_address address;
};

result<std::vector<interface_address>> list_addresses() {
  ifaddrs* first = nullptr;
  if (::getifaddrs(&first) != 0) return system_failure("cannot list the network interfaces");
  const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> owner{first, ::freeifaddrs};
  std::vector<interface_address> all;
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    const int family = each->ifa_addr != nullptr ? each->ifa_addr->sa_family : AF_UNSPEC;
    if (family != AF_INET && family != AF_INET6) continue;
    socket_address address;
    address.size = family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
    std::memcpy(&address.storage, each->ifa_addr, address.size);
    all.push_back({each->ifa_name, each->ifa_flags, address});
  }
  return all;
}

template <class Address>
Address as(const socket_address& address) noexcept {
  Address typed{};
  std::memcpy(&typed, &address.storage, sizeof typed);
  return typed;
}

/// Another host could not name it without knowing its own interface to us.
bool is_link_local(const socket_address& address) noexcept {
  const in6_addr host = as<sockaddr_in6>(address).sin6_addr;
  return address.storage.ss_family == AF_INET6 && IN6_IS_ADDR_LINKLOCAL(&host);
}

bool is_same_host(const socket_address& left, const socket_address& right) noexcept {
  if (left.storage.ss_family != right.storage.ss_family) return false;
  if (left.storage.ss_family == AF_INET)
    return as<sockaddr_in>(left).sin_addr.s_addr == as<sockaddr_in>(right).sin_addr.s_addr;
  const in6_addr ours = as<sockaddr_in6>(left).sin6_addr;
  const in6_addr theirs = as<sockaddr_in6>(right).sin6_addr;
  return IN6_ARE_ADDR_EQUAL(&ours, &theirs);
}

/// In Mb/s, or 0 if it is not known. A bridge or a veth for containers claims a speed too, so only
/// an interface with a device, or a bond of such, has one here.
long speed_of(const std::string& name) {
  const std::string folder = "/sys/class/net/" + name;
  if (::access((folder + "/device").c_str(), F_OK) != 0 &&
      ::access((folder + "/bonding").c_str(), F_OK) != 0)
    return 0;
  long speed = 0;
  std::ifstream{folder + "/speed"} >> speed;
  return std::max(speed, 0L);
}

}  // namespace

result<socket_address> address_on(std::string_view interface) {
  result<std::vector<interface_address>> all = list_addresses();
  if (!all) return all.error();
  std::erase_if(*all, [](const interface_address& each) {
    return (each.flags & IFF_UP) == 0 || is_link_local(each.address);
  });
  if (all->empty())
    return error{errc::unavailable, "no network interface is up and has an address"};
  std::set<std::string> names;
  for (const interface_address& each : *all) names.insert(each.name);
  if (!interface.empty())
    std::erase_if(*all, [&](const interface_address& each) { return each.name != interface; });
  if (all->empty()) {
    return error{errc::invalid_argument, fmt::format("there is no interface '{}', only {}",
                                                     interface, fmt::join(names, ", "))};
  }
  const auto merit = [](const interface_address& each) {
    return std::tuple{(each.flags & IFF_RUNNING) != 0, (each.flags & IFF_LOOPBACK) == 0,
                      each.address.storage.ss_family == AF_INET, speed_of(each.name)};
  };
  return std::ranges::max_element(*all, {}, merit)->address;
}

std::string interface_of(const socket_address& address) {
  if (const result<std::vector<interface_address>> all = list_addresses())
    for (const interface_address& each : *all)
      if (is_same_host(each.address, address)) return each.name;
  return {};
}

}  // namespace odeon::fabric::tcp
