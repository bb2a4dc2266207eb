#include "transports/tcp/peer_user.hpp"

#include <fmt/format.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <unistd.h>

#include <cstring>
#include <fstream>
#include <limits>

#include "odeon/fabric/host_port.hpp"
#include "transports/tcp/socket_address.hpp"

namespace odeon::fabric::tcp {
namespace {

struct diag_request {
  nlmsghdr header;
  inet_diag_req_v2 body;
};

/// The attributes that follow are cut off.
struct diag_reply {
  nlmsghdr header;
  union {
    nlmsgerr failure;
    inet_diag_msg found;
  };
};

error other_end_has_gone() {
  return {errc::peer_lost, "it has gone"};
}

error unknown_user(int code) {
  return system_failure("the kernel's sock_diag does not tell its user", code);
}

void copy_address(const socket_address& from, __be16& port, void* host) noexcept {
  if (from.storage.ss_family == AF_INET) {
    sockaddr_in narrow{};
    std::memcpy(&narrow, &from.storage, sizeof narrow);
    port = narrow.sin_port;
    std::memcpy(host, &narrow.sin_addr, sizeof narrow.sin_addr);
  } else {
    sockaddr_in6 wide{};
    std::memcpy(&wide, &from.storage, sizeof wide);
    port = wide.sin6_port;
    std::memcpy(host, &wide.sin6_addr, sizeof wide.sin6_addr);
  }
}

/// The owner of this host's socket that is bound to `source` and connected to `destination`.
result<uid_t> owner_of(const socket_address& source, const socket_address& destination) {
  diag_request request{};
  request.header.nlmsg_len = sizeof request;
  request.header.nlmsg_type = SOCK_DIAG_BY_FAMILY;
  request.header.nlmsg_flags = NLM_F_REQUEST;
  request.body.sdiag_family = static_cast<std::uint8_t>(source.storage.ss_family);
  request.body.sdiag_protocol = IPPROTO_TCP;
  inet_diag_sockid& wanted = request.body.id;
  wanted.idiag_cookie[0] = wanted.idiag_cookie[1] = INET_DIAG_NOCOOKIE;
  copy_address(source, wanted.idiag_sport, wanted.idiag_src);
  copy_address(destination, wanted.idiag_dport, wanted.idiag_dst);

  // The kernel has queued its reply when `send` returns.
  const unique_fd kernel{::socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG)};
  diag_reply reply{};
  if (!kernel || ::send(kernel.get(), &request, sizeof request, 0) < 0 ||
      ::recv(kernel.get(), &reply, sizeof reply, MSG_DONTWAIT) < 0)
    return unknown_user(errno);
  if (reply.header.nlmsg_type == NLMSG_ERROR) return unknown_user(-reply.failure.error);
  // The kernel falls back on a listener at `source`, and shows a socket with no process as root's.
  if (reply.found.idiag_state != TCP_ESTABLISHED || reply.found.idiag_inode == 0)
    return other_end_has_gone();
  return reply.found.idiag_uid;
}

/// A user namespace shows every user that it does not map under one id.
bool stands_for_unmapped_users(uid_t user) {
  uid_t overflow = 65534;
  if (std::ifstream file{"/proc/sys/kernel/overflowuid"}) file >> overflow;
  if (user != overflow) return false;
  uid_t inside = 0;
  uid_t outside = 0;
  uid_t mapped = 0;
  std::ifstream{"/proc/self/uid_map"} >> inside >> outside >> mapped;
  return mapped != std::numeric_limits<uid_t>::max();
}

}  // namespace

result<> check_same_user(const unique_fd& socket) {
  socket_address own;
  socket_address other;
  if (::getsockname(socket.get(), own.get(), &own.size) != 0 ||
      ::getpeername(socket.get(), other.get(), &other.size) != 0)
    return other_end_has_gone();
  if (!is_loopback(other.text())) return error{errc::refused, "it is not on loopback"};
  const result<uid_t> owner = owner_of(other, own);
  if (!owner) return owner.error();
  if (*owner != ::geteuid())
    return error{errc::refused, fmt::format("it runs as user {}, not {}", *owner, ::geteuid())};
  if (stands_for_unmapped_users(*owner))
    return error{errc::refused, "this user namespace cannot tell its user from others"};
  return {};
}

}  // namespace odeon::fabric::tcp
