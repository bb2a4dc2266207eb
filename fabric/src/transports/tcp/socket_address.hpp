#pragma once

#include <sys/socket.h>

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "odeon/fabric/result.hpp"

namespace odeon::fabric::tcp {

struct host_and_port {
  /// Without brackets.
  std::string host;
  std::uint16_t port = 0;
};

/// Checks only the form of `HOST:PORT` or `[IPV6]:PORT`.
result<host_and_port> split(std::string_view host_port);

/// An IPv4 or IPv6 address and port. A fresh one has room for the kernel to fill.
struct socket_address {
  [[nodiscard]] sockaddr* get() noexcept { return reinterpret_cast<sockaddr*>(&storage); }
  [[nodiscard]] const sockaddr* get() const noexcept {
    return reinterpret_cast<const sockaddr*>(&storage);
  }
  /// As a numeric `HOST:PORT`.
  [[nodiscard]] std::string text() const;

  sockaddr_storage storage{};
  socklen_t size = sizeof storage;
};

/// As `resolve`. `flags` are those of `getaddrinfo`.
result<std::vector<socket_address>> addresses_of(std::string_view host_port, int flags = 0);

}  // namespace odeon::fabric::tcp
