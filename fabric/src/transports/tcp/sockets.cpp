#include "transports/tcp/sockets.hpp"

#include <fmt/format.h>
#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

namespace odeon::fabric::tcp {
namespace {

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

void set_option(const unique_fd& socket, int level, int option, int value) noexcept {
  // The values are in range, so it fails only for a connection that has broken already.
  ::setsockopt(socket.get(), level, option, &value, sizeof value);
}

template <class Unit>
int count_of(duration span, int most) noexcept {
  return static_cast<int>(std::clamp<std::int64_t>(std::chrono::ceil<Unit>(span).count(), 1, most));
}

void tune(const unique_fd& socket, duration patience) noexcept {
  set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
  if (patience == duration::max()) return;
  // Half of the patience in silence, and the other half for the probes.
  constexpr int probes = 3;
  constexpr int most_seconds = 32767;
  using std::chrono::seconds;
  set_option(socket, IPPROTO_TCP, TCP_KEEPIDLE, count_of<seconds>(patience / 2, most_seconds));
  set_option(socket, IPPROTO_TCP, TCP_KEEPINTVL,
             count_of<seconds>(patience / 2 / probes, most_seconds));
  set_option(socket, IPPROTO_TCP, TCP_KEEPCNT, probes);
  set_option(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
}

error listening_failure(std::string_view host_port, int code) {
  const std::string action = fmt::format("cannot listen at {}", host_port);
  if (code == EADDRINUSE) return {errc::already_exists, action + ": the address is in use"};
  if (code == EADDRNOTAVAIL)
    return {errc::not_found, action + ": it is not an address of this host"};
  return system_failure(action, code);
}

int queue_size(int socket, unsigned long which) noexcept {
  int size = 0;
  return ::ioctl(socket, which, &size) == 0 ? size : 0;
}

}  // namespace

result<named_socket> listen_at(std::string_view host_port) {
  const auto found = addresses_of(host_port);
  if (!found) return found.error();
  const socket_address& wanted = found->front();
  unique_fd socket{::socket(wanted.storage.ss_family, SOCK_STREAM | socket_flags, 0)};
  if (!socket) return listening_failure(host_port, errno);
  set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
  // The kernel lowers the length of the queue to the most that it allows.
  if (::bind(socket.get(), wanted.get(), wanted.size) != 0 ||
      ::listen(socket.get(), std::numeric_limits<int>::max()) != 0)
    return listening_failure(host_port, errno);
  std::string bound = own_address(socket).text();
  return named_socket{std::move(socket), std::move(bound)};
}

result<named_socket> connect_to(std::string_view host_port, duration patience) {
  const auto found = addresses_of(host_port);
  if (!found) return found.error();
  const socket_address& wanted = found->front();
  named_socket made{{}, wanted.text()};
  made.socket = unique_fd{::socket(wanted.storage.ss_family, SOCK_STREAM | socket_flags, 0)};
  if (!made.socket) return system_failure("dial: socket");
  tune(made.socket, patience);
  if (patience != duration::max()) {
    set_option(made.socket, IPPROTO_TCP, TCP_USER_TIMEOUT,
               count_of<std::chrono::milliseconds>(patience, std::numeric_limits<int>::max()));
  }
  if (::connect(made.socket.get(), wanted.get(), wanted.size) != 0 && errno != EINPROGRESS) {
    made.failure = errno;
  } else if (own_address(made.socket).text() == made.address) {
    // Nobody listens there, and the kernel gave us that very port: we have reached ourselves.
    made.failure = ECONNREFUSED;
    ::shutdown(made.socket.get(), SHUT_RDWR);
  }
  return made;
}

result<named_socket> connect_to_itself(socket_address host) {
  unique_fd socket{::socket(host.storage.ss_family, SOCK_STREAM | socket_flags, 0)};
  if (!socket) return system_failure("dial: socket");
  tune(socket, duration::max());
  // Both families have the port at the same place.
  std::memset(reinterpret_cast<std::byte*>(&host.storage) + offsetof(sockaddr_in, sin_port), 0,
              sizeof(in_port_t));
  if (::bind(socket.get(), host.get(), host.size) != 0) return system_failure("dial: bind");
  const socket_address own = own_address(socket);
  const bool has_failed = ::connect(socket.get(), own.get(), own.size) != 0 && errno != EINPROGRESS;
  const int failure = has_failed ? errno : 0;
  return named_socket{std::move(socket), own.text(), failure};
}

int take_error(const unique_fd& socket) noexcept {
  int code = 0;
  socklen_t size = sizeof code;
  return ::getsockopt(socket.get(), SOL_SOCKET, SO_ERROR, &code, &size) == 0 ? code : errno;
}

error path_failure(std::string_view address, int code) {
  return {errc::peer_lost,
          fmt::format("TCP to {} fails: {}", address, std::generic_category().message(code))};
}

socket_address own_address(const unique_fd& socket) noexcept {
  socket_address own;
  // It fails only for a descriptor that is no socket.
  ::getsockname(socket.get(), own.get(), &own.size);
  return own;
}

bool has_caller(const unique_fd& listener) noexcept {
  pollfd watched{listener.get(), POLLIN, 0};
  return ::poll(&watched, 1, 0) != 0;
}

named_socket accept_from(const unique_fd& listener, duration patience) {
  socket_address other;
  unique_fd socket{::accept4(listener.get(), other.get(), &other.size, socket_flags)};
  if (!socket) return {{}, {}, errno};
  tune(socket, patience);
  return {std::move(socket), other.text()};
}

void lift_time_limit(const unique_fd& socket) noexcept {
  set_option(socket, IPPROTO_TCP, TCP_USER_TIMEOUT, 0);
}

ssize_t send_parts(const unique_fd& socket, std::span<const bytes> parts) noexcept {
  // The kernel takes one part sooner without a list.
  if (parts.size() == 1)
    return ::send(socket.get(), parts.front().data(), parts.front().size(), MSG_NOSIGNAL);
  std::array<iovec, most_parts> pieces;  // NOLINT(*-member-init): only those in use are read.
  msghdr message{};
  message.msg_iov = pieces.data();
  for (const bytes part : parts)
    if (!part.empty())
      pieces[message.msg_iovlen++] = {const_cast<std::byte*>(part.data()), part.size()};
  return ::sendmsg(socket.get(), &message, MSG_NOSIGNAL);
}

bool holds_unsent(const unique_fd& socket) noexcept {
  return queue_size(socket.get(), SIOCOUTQNSD) != 0;
}

bool holds_unread(const unique_fd& socket) noexcept {
  return queue_size(socket.get(), SIOCINQ) != 0;
}

delivery delivery_of(int socket, duration quiet) noexcept {
  tcp_info info{};
  socklen_t size = sizeof info;
  if (queue_size(socket, SIOCOUTQ) == 0 ||
      ::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) != 0)
    return delivery::done;
  // Probes of a closed window come up to two minutes apart, and one of them may just be lost.
  const bool is_asked =
      info.tcpi_probes > 1 ||
      (info.tcpi_unacked != 0 && info.tcpi_last_data_sent < info.tcpi_last_ack_recv);
  return is_asked && std::chrono::milliseconds{info.tcpi_last_ack_recv} >= quiet
             ? delivery::unanswered
             : delivery::under_way;
}

void finish(const unique_fd& socket) noexcept {
  // This also shows as a hang-up while a forked child holds a copy.
  ::shutdown(socket.get(), SHUT_WR);
  // With `MSG_TRUNC`, TCP copies nothing.
  constexpr std::size_t beyond_any_buffer = std::size_t{64} << 20;
  ::recv(socket.get(), nullptr, beyond_any_buffer, MSG_TRUNC);
}

}  // namespace odeon::fabric::tcp
