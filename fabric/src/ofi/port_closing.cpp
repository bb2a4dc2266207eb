#include <dirent.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <rdma/fi_cm.h>
#include <sys/socket.h>

#include <algorithm>
#include <charconv>
#include <cstring>

#include "ofi/port.hpp"
#include "system.hpp"

namespace odeon::fabric::ofi {
namespace {

/// One end of a TCP connection.
struct socket_end {
  bool operator==(const socket_end&) const = default;

  std::array<std::byte, sizeof(in6_addr)> host{};
  in_port_t number = 0;
};

std::optional<socket_end> end_at(const sockaddr_storage& address) noexcept {
  socket_end end;
  if (address.ss_family == AF_INET) {
    const auto& known = reinterpret_cast<const sockaddr_in&>(address);
    std::memcpy(end.host.data(), &known.sin_addr, sizeof known.sin_addr);
    end.number = known.sin_port;
  } else if (address.ss_family == AF_INET6) {
    const auto& known = reinterpret_cast<const sockaddr_in6&>(address);
    std::memcpy(end.host.data(), &known.sin6_addr, sizeof known.sin6_addr);
    end.number = known.sin6_port;
  } else {
    return std::nullopt;
  }
  return end;
}

std::optional<socket_end> end_of(int socket, decltype(::getsockname)& ask) noexcept {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  if (ask(socket, reinterpret_cast<sockaddr*>(&address), &size) != 0) return std::nullopt;
  return end_at(address);
}

/// Whether it goes to the listener `theirs`, or was accepted by `ours` from that host.
bool may_join(int socket, const socket_end& ours, const socket_end& theirs) noexcept {
  int type = 0;
  socklen_t size = sizeof type;
  if (::getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &size) != 0 || type != SOCK_STREAM)
    return false;
  const std::optional<socket_end> remote = end_of(socket, ::getpeername);
  return remote && remote->host == theirs.host &&
         (remote->number == theirs.number || end_of(socket, ::getsockname) == ours);
}

void shut_sockets(const socket_end& ours, const socket_end& theirs) noexcept {
  DIR* const opened = ::opendir("/proc/self/fd");
  if (opened == nullptr) return;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder{opened, ::closedir};
  while (const dirent* const entry = ::readdir(folder.get())) {
    const std::string_view digits{entry->d_name};
    int number = -1;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    // Before the copy too, since closing a copy of a file would drop the process's locks on it.
    if (!may_join(number, ours, theirs)) continue;
    // Another thread may give the number a new meaning, but not the copy.
    const unique_fd copy{::fcntl(number, F_DUPFD_CLOEXEC, 0)};
    if (may_join(copy.get(), ours, theirs)) ::shutdown(copy.get(), SHUT_RDWR);
  }
}

bool is_read(const slot& each) noexcept {
  return each.is_posted && each.part.token != nullptr && !each.part.is_write;
}

}  // namespace

port::~port() {
  if (!is_tcp()) return;
  // As in `may_remove`.
  for (const slot& each : slots_)
    if (is_read(each)) shut_connection(each.peer);
  // What the socket still holds comes first.
  const time_point deadline = real_clock{}.now() + std::chrono::seconds{1};
  while (std::ranges::any_of(slots_, is_read) && real_clock{}.now() < deadline)
    static_cast<void>(reap());
}

bool port::works_for(const session& owner) const noexcept {
  return std::ranges::any_of(
      slots_, [&](const slot& each) { return each.is_posted && each.owner == &owner; });
}

bool port::may_remove(fi_addr_t address) const noexcept {
  return !is_tcp() || std::ranges::none_of(slots_, [&](const slot& each) {
    return is_read(each) && each.peer == address;
  });
}

void port::remove_connection(fi_addr_t& address) {
  alignas(std::max_align_t) std::array<std::byte, 2 * FI_NAME_MAX> name{};
  std::size_t size = FI_NAME_MAX;
  if (fi_av_lookup(addresses_.get(), address, name.data(), &size) != 0) return;
  // The table counts the insertions of a name, so this keeps the entry while its connection goes.
  fi_addr_t again = FI_ADDR_NOTAVAIL;
  if (fi_av_insert(addresses_.get(), name.data(), 1, &again, 0, nullptr) != 1) return;
  fi_av_remove(addresses_.get(), &address, 1, 0);
  address = again;
}

void port::remove_address(fi_addr_t address) noexcept {
  fi_av_remove(addresses_.get(), &address, 1, 0);
}

void port::shut_connection(fi_addr_t address) noexcept {
  if (!is_tcp()) return;
  sockaddr_storage here{};
  sockaddr_storage there{};
  std::size_t here_size = sizeof here;
  std::size_t there_size = sizeof there;
  if (fi_getname(&endpoint_->fid, &here, &here_size) != 0 ||
      fi_av_lookup(addresses_.get(), address, &there, &there_size) != 0)
    return;
  const std::optional<socket_end> ours = end_at(here);
  const std::optional<socket_end> theirs = end_at(there);
  if (ours && theirs) shut_sockets(*ours, *theirs);
}

}  // namespace odeon::fabric::ofi
