#include "odeon/runtime/detail/launch/launch_protocol.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>

namespace odeon::detail::launch {
namespace {

// Both ends are on one host, so they share its byte order and its monotonic clock.
struct header {
  kind what;
  std::int32_t number;
  duration::rep sent;
  std::uint64_t size;
};

/// A version and a descriptor, laid out for `sendmsg` and `recvmsg`. It points into itself.
struct knock_packet {
  knock_packet() noexcept {
    envelope.msg_iov = &data;
    envelope.msg_iovlen = 1;
    envelope.msg_control = control.data();
    // The padding would be room for a second descriptor. The kernel closes those that do not fit.
    envelope.msg_controllen = CMSG_LEN(sizeof(int));
  }
  knock_packet(const knock_packet&) = delete;
  knock_packet& operator=(const knock_packet&) = delete;

  std::uint32_t version = launch::version;
  iovec data{&version, sizeof version};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr envelope{};
};

result<std::pair<unique_fd, unique_fd>> make_sockets(int type) {
  std::array<int, 2> ends{};
  if (::socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends.data()) != 0)
    return system_failure("cannot connect a rank to its launcher");
  return std::pair{unique_fd{ends[0]}, unique_fd{ends[1]}};
}

}  // namespace

void connection::queue(kind what, int number, std::string_view body) {
  const header head{what, number, real_clock{}.now().time_since_epoch().count(), body.size()};
  outgoing_.append(reinterpret_cast<const char*>(&head), sizeof head).append(body);
}

void connection::flush() {
  std::string_view rest = outgoing_;
  while (!rest.empty()) {
    const ssize_t count = ::send(fd(), rest.data(), rest.size(), MSG_DONTWAIT | MSG_NOSIGNAL);
    if (count < 0 && errno == EAGAIN) break;
    if (count < 0) ::shutdown(fd(), SHUT_WR);
    rest.remove_prefix(count < 0 ? rest.size() : static_cast<std::size_t>(count));
  }
  outgoing_.erase(0, outgoing_.size() - rest.size());
}

bool connection::receive() {
  std::array<char, 16384> block;
  while (true) {
    const ssize_t count = ::recv(fd(), block.data(), block.size(), MSG_DONTWAIT);
    if (count <= 0) return count < 0 && errno == EAGAIN;
    incoming_.append(block.data(), static_cast<std::size_t>(count));
  }
}

std::optional<message> connection::next() {
  header head{};
  if (incoming_.size() < sizeof head) return std::nullopt;
  std::memcpy(&head, incoming_.data(), sizeof head);
  if (incoming_.size() - sizeof head < head.size) return std::nullopt;
  // The launcher waits until shortly after this time, so it must not lie in the future.
  const time_point sent =
      std::clamp(time_point{duration{head.sent}}, time_point{}, real_clock{}.now());
  message whole{head.what, head.number, sent, incoming_.substr(sizeof head, head.size)};
  incoming_.erase(0, sizeof head + head.size);
  // Or a rank would keep room for every other rank's card for as long as it runs.
  if (incoming_.empty()) incoming_.shrink_to_fit();
  return whole;
}

result<std::pair<unique_fd, unique_fd>> make_launcher_socket() {
  return make_sockets(SOCK_SEQPACKET);
}

result<connection> knock(int launcher_socket) {
  // A program in between may have closed the launcher socket, and its number may now be another
  // socket's.
  int type = 0;
  socklen_t type_size = sizeof type;
  if (::getsockopt(launcher_socket, SOL_SOCKET, SO_TYPE, &type, &type_size) != 0 ||
      type != SOCK_SEQPACKET)
    return error{errc::unavailable,
                 "cannot reach odeon run: whatever started this program closed the descriptor that "
                 "ODEON_LAUNCHER names; keep it open, or unset that variable to run alone"};

  auto ends = make_sockets(SOCK_STREAM);
  if (!ends) return ends.error();
  knock_packet packet;
  cmsghdr* rights = CMSG_FIRSTHDR(&packet.envelope);
  rights->cmsg_len = CMSG_LEN(sizeof(int));
  rights->cmsg_level = SOL_SOCKET;
  rights->cmsg_type = SCM_RIGHTS;
  const int theirs = ends->second.get();
  std::memcpy(CMSG_DATA(rights), &theirs, sizeof theirs);
  if (::sendmsg(launcher_socket, &packet.envelope, MSG_NOSIGNAL) < 0)
    return system_failure("cannot reach odeon run");
  return connection{std::move(ends->first)};
}

std::optional<join_request> answer(int launcher_socket) {
  knock_packet packet;
  const ssize_t size =
      ::recvmsg(launcher_socket, &packet.envelope, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  if (size < 0) return std::nullopt;
  const cmsghdr* rights = CMSG_FIRSTHDR(&packet.envelope);
  if (rights == nullptr || rights->cmsg_type != SCM_RIGHTS) return std::nullopt;
  int theirs = -1;
  std::memcpy(&theirs, CMSG_DATA(rights), sizeof theirs);
  unique_fd line{theirs};
  if (size != sizeof packet.version) return std::nullopt;
  return join_request{packet.version, connection{std::move(line)}};
}

}  // namespace odeon::detail::launch
