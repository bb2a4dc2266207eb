#pragma once

#include <span>
#include <string>
#include <string_view>

#include "base/system.hpp"
#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/result.hpp"
#include "transports/tcp/socket_address.hpp"

/// The kernel's TCP sockets. Only looking up a name blocks.
namespace odeon::fabric::tcp {

struct named_socket {
  unique_fd socket;
  /// Numeric: a listener's own, and otherwise the other end's.
  std::string address;
  /// The `errno` of a `connect` or `accept` that failed at once.
  int failure = 0;
};

/// The errors are those of `endpoint::listen`.
result<named_socket> listen_at(std::string_view host_port);

/// Starts to connect, which the kernel gives up after `patience`.
result<named_socket> connect_to(std::string_view host_port, duration patience);

/// A socket on that host of ours that reads what it has written.
result<named_socket> connect_to_itself(socket_address host);

/// Takes the `errno` of a call, or gives 0. That includes an ICMP error which came during
/// `connect`, and for which the kernel ends the call only a second later.
[[nodiscard]] int take_error(const unique_fd& socket) noexcept;

/// Why the way to a peer's listener is blocked, from an `errno`.
[[nodiscard]] error path_failure(std::string_view address, int code);

[[nodiscard]] socket_address own_address(const unique_fd& socket) noexcept;

/// Whether a connection waits to be accepted.
[[nodiscard]] bool has_caller(const unique_fd& listener) noexcept;

/// The socket is empty if none could be accepted.
named_socket accept_from(const unique_fd& listener, duration patience);

/// Lifts the limit of `connect_to`, which must go before data does: `TCP_USER_TIMEOUT` also ends a
/// connection whose live peer keeps its window closed.
void lift_time_limit(const unique_fd& socket) noexcept;

/// Whether a call that failed with this `errno` may work later.
[[nodiscard]] inline bool is_passing(int code) noexcept {
  return code == EAGAIN || code == EINTR || code == ENOBUFS || code == ENOMEM;
}

/// One gathered write of up to `most_parts`. The result is that of `sendmsg`.
inline constexpr std::size_t most_parts = 16;
ssize_t send_parts(const unique_fd& socket, std::span<const bytes> parts) noexcept;

/// Whether the kernel holds bytes that it has not sent once. A reset would lose them.
[[nodiscard]] bool holds_unsent(const unique_fd& socket) noexcept;
/// Whether the kernel has bytes that nobody has read yet.
[[nodiscard]] bool holds_unread(const unique_fd& socket) noexcept;

enum class delivery : std::uint8_t {
  done,        ///< The other host has acknowledged everything.
  under_way,   ///< It answers, or has not been asked. Its window may be closed.
  unanswered,  ///< It owes an answer, and has said nothing for the time given.
};
[[nodiscard]] delivery delivery_of(int socket, duration quiet) noexcept;

/// Prepares for closing. Unread input would turn that into a reset, which drops our own output.
void finish(const unique_fd& socket) noexcept;

}  // namespace odeon::fabric::tcp
