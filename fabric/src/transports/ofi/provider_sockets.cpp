#include "transports/ofi/provider_sockets.hpp"

#include <dirent.h>
#include <fcntl.h>

#include <charconv>
#include <cstring>
#include <memory>

#include "base/system.hpp"
#include "transports/tcp/sockets.hpp"

namespace odeon::fabric::ofi {
namespace {

std::optional<socket_end> end_of(int socket, decltype(::getsockname)& ask) noexcept {
  sockaddr_storage address{};
  socklen_t size = sizeof address;
  if (ask(socket, reinterpret_cast<sockaddr*>(&address), &size) != 0) return std::nullopt;
  return end_at(address);
}

std::optional<open_connection> connection_of(int socket) noexcept {
  int type = 0;
  socklen_t size = sizeof type;
  if (::getsockopt(socket, SOL_SOCKET, SO_TYPE, &type, &size) != 0 || type != SOCK_STREAM)
    return std::nullopt;
  const std::optional<socket_end> remote = end_of(socket, ::getpeername);
  const std::optional<socket_end> local = remote ? end_of(socket, ::getsockname) : std::nullopt;
  if (!local) return std::nullopt;
  return open_connection{*local, *remote};
}

/// If it returns false, `errno` says why.
bool for_each_descriptor(const auto& visit) {
  DIR* const opened = ::opendir("/proc/self/fd");
  if (opened == nullptr) return false;
  const std::unique_ptr<DIR, int (*)(DIR*)> folder{opened, ::closedir};
  while (const dirent* const entry = ::readdir(folder.get())) {
    const std::string_view digits{entry->d_name};
    int number = -1;
    std::from_chars(digits.data(), digits.data() + digits.size(), number);
    visit(number);
  }
  return true;
}

bool for_each_connection(const auto& visit) {
  return for_each_descriptor([&](int number) {
    if (const std::optional<open_connection> found = connection_of(number)) visit(number, *found);
  });
}

}  // namespace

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

result<std::vector<open_connection>> list_connections(duration quiet) {
  std::vector<open_connection> all;
  const auto add = [&](int socket, open_connection found) {
    found.is_unanswered = tcp::delivery_of(socket, quiet) == tcp::delivery::unanswered;
    all.push_back(found);
  };
  if (!for_each_connection(add)) return system_failure("cannot read /proc/self/fd");
  return all;
}

int find_listener(const socket_end& ours) noexcept {
  int found = -1;
  for_each_descriptor([&](int number) {
    int listens = 0;
    socklen_t size = sizeof listens;
    if (::getsockopt(number, SOL_SOCKET, SO_ACCEPTCONN, &listens, &size) == 0 && listens != 0 &&
        end_of(number, ::getsockname) == ours)
      found = number;
  });
  return found;
}

void shut_sockets(const socket_end& ours, const socket_end& theirs) noexcept {
  for_each_connection([&](int socket, const open_connection& found) {
    // Before the copy too, since closing a copy of a file would drop the process's locks on it.
    if (!found.may_join(ours, theirs)) return;
    // Another thread may give the number a new meaning, but not the copy.
    const unique_fd copy{::fcntl(socket, F_DUPFD_CLOEXEC, 0)};
    const std::optional<open_connection> held = connection_of(copy.get());
    if (held && held->may_join(ours, theirs)) ::shutdown(copy.get(), SHUT_RDWR);
  });
}

}  // namespace odeon::fabric::ofi
