#pragma once

#include <netinet/in.h>
#include <sys/socket.h>

#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/result.hpp"

/// The `tcp` provider tells nothing of its sockets, so they are looked for among the process's
/// descriptors.
namespace odeon::fabric::ofi {

/// One end of a TCP connection.
struct socket_end {
  bool operator==(const socket_end&) const = default;

  std::array<std::byte, sizeof(in6_addr)> host{};
  in_port_t number = 0;
};

/// Nothing, unless it is an IP address.
std::optional<socket_end> end_at(const sockaddr_storage& address) noexcept;

/// A TCP connection of this process.
struct open_connection {
  /// Whether it goes to the listener `theirs`, or was accepted by `ours` from that host.
  [[nodiscard]] bool may_join(const socket_end& ours, const socket_end& theirs) const noexcept {
    return remote == theirs || (remote.host == theirs.host && local == ours);
  }

  socket_end local;
  socket_end remote;
  /// The other host's kernel owes an acknowledgement, and is silent.
  bool is_unanswered = false;
};

/// A connection is unanswered once its silence has lasted for `quiet`.
result<std::vector<open_connection>> list_connections(duration quiet);

/// The descriptor that listens there, or -1.
int find_listener(const socket_end& ours) noexcept;

/// Shuts every connection that may join the two.
void shut_sockets(const socket_end& ours, const socket_end& theirs) noexcept;

}  // namespace odeon::fabric::ofi
