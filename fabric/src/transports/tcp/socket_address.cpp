#include "transports/tcp/socket_address.hpp"

#include <fmt/format.h>
#include <netdb.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstring>
#include <memory>

#include "odeon/fabric/host_port.hpp"

namespace odeon::fabric {
namespace tcp {

result<host_and_port> split(std::string_view host_port) {
  const auto invalid = [&](std::string_view why) {
    return error{errc::invalid_argument, fmt::format("'{}' is not HOST:PORT: {}", host_port, why)};
  };
  const std::size_t colon = host_port.rfind(':');
  if (colon == std::string_view::npos || colon + 1 == host_port.size() || host_port.ends_with(']'))
    return invalid("the port is missing");
  std::string_view host = host_port.substr(0, colon);
  if (host.starts_with('[') && host.ends_with(']')) {
    host = host.substr(1, host.size() - 2);
  } else if (host.find_first_of(":[]") != std::string_view::npos) {
    return invalid("an IPv6 address goes in brackets, as in [::1]:7400");
  }
  if (host.empty()) return invalid("the host is missing");
  if (host.find('\0') != std::string_view::npos)
    return error{errc::invalid_argument, "the host of a HOST:PORT holds a zero byte"};

  const char* const end = host_port.data() + host_port.size();
  std::uint16_t port = 0;
  const auto read = std::from_chars(&host_port[colon + 1], end, port);
  if (read.ec != std::errc{} || read.ptr != end)
    return invalid("the port is not a number from 0 to 65535");
  return host_and_port{std::string{host}, port};
}

std::string socket_address::text() const {
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  ::getnameinfo(get(), size, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
  if (storage.ss_family == AF_INET6) return fmt::format("[{}]:{}", host.data(), port.data());
  return fmt::format("{}:{}", host.data(), port.data());
}

result<std::vector<socket_address>> addresses_of(std::string_view host_port, int flags) {
  const result<host_and_port> parts = split(host_port);
  if (!parts) return parts.error();
  addrinfo wanted{};
  wanted.ai_flags = flags | AI_NUMERICSERV;
  wanted.ai_socktype = SOCK_STREAM;
  addrinfo* first = nullptr;
  const int code =
      ::getaddrinfo(parts->host.c_str(), std::to_string(parts->port).c_str(), &wanted, &first);
  if (code != 0) {
    const bool may_pass = code == EAI_AGAIN || code == EAI_MEMORY || code == EAI_SYSTEM;
    return error{may_pass ? errc::unavailable : errc::invalid_argument,
                 fmt::format("cannot find the host '{}': {}", parts->host, ::gai_strerror(code))};
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owner{first, ::freeaddrinfo};
  std::vector<socket_address> found;
  for (const bool wants_ipv4 : {true, false}) {
    for (const addrinfo* each = first; each != nullptr; each = each->ai_next) {
      if ((each->ai_family == AF_INET) != wants_ipv4) continue;
      socket_address& added = found.emplace_back();
      added.size = each->ai_addrlen;
      std::memcpy(&added.storage, each->ai_addr, each->ai_addrlen);
    }
  }
  return found;
}

}  // namespace tcp

result<std::vector<std::string>> resolve(std::string_view host_port) {
  const auto found = tcp::addresses_of(host_port);
  if (!found) return found.error();
  std::vector<std::string> texts;
  for (const tcp::socket_address& each : *found)
    if (std::string text = each.text(); std::ranges::count(texts, text) == 0)
      texts.push_back(std::move(text));
  return texts;
}

bool is_loopback(std::string_view numeric_host_port) {
  const auto found = tcp::addresses_of(numeric_host_port, AI_NUMERICHOST);
  if (!found) return false;
  const sockaddr_storage& address = found->front().storage;
  if (address.ss_family == AF_INET) {
    sockaddr_in narrow{};
    std::memcpy(&narrow, &address, sizeof narrow);
    return ntohl(narrow.sin_addr.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  sockaddr_in6 wide{};
  std::memcpy(&wide, &address, sizeof wide);
  constexpr std::size_t mapped_at = sizeof(in6_addr) - sizeof(in_addr);
  return IN6_IS_ADDR_LOOPBACK(&wide.sin6_addr) ||
         (IN6_IS_ADDR_V4MAPPED(&wide.sin6_addr) &&
          wide.sin6_addr.s6_addr[mapped_at] == IN_LOOPBACKNET);
}

}  // namespace odeon::fabric
