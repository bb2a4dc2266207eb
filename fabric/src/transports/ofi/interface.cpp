#include "transports/ofi/interface.hpp"

#include <ifaddrs.h>
#include <netinet/in.h>
#include <rdma/fabric.h>

#include <cstring>
#include <memory>

namespace odeon::fabric::ofi {
namespace {

template <class Address, class Member>
bool has_same(const sockaddr& own, bytes named, Member Address::* host) {
  Address left;
  Address right;
  if (named.size() < sizeof right) return false;
  std::memcpy(&left, &own, sizeof left);
  std::memcpy(&right, named.data(), sizeof right);
  return std::memcmp(&(left.*host), &(right.*host), sizeof(Member)) == 0;
}

}  // namespace

std::string interface_of(bytes name) {
  std::uint32_t format = 0;
  ifaddrs* first = nullptr;
  if (name.size() < sizeof format || ::getifaddrs(&first) != 0) return {};
  const std::unique_ptr<ifaddrs, decltype(&::freeifaddrs)> all{first, ::freeifaddrs};
  std::memcpy(&format, name.data(), sizeof format);
  const bytes named = name.subspan(sizeof format);
  for (const ifaddrs* each = first; each != nullptr; each = each->ifa_next) {
    if (each->ifa_addr == nullptr) continue;
    const sockaddr& own = *each->ifa_addr;
    if ((format == FI_SOCKADDR_IN && own.sa_family == AF_INET &&
         has_same(own, named, &sockaddr_in::sin_addr)) ||
        (format == FI_SOCKADDR_IN6 && own.sa_family == AF_INET6 &&
         has_same(own, named, &sockaddr_in6::sin6_addr)))
      return each->ifa_name;
  }
  return {};
}

}  // namespace odeon::fabric::ofi
