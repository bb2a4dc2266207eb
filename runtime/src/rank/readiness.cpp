#include "rank/readiness.hpp"

#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdlib>

#include "odeon/fabric/detail/base/posix.hpp"
#include "odeon/fabric/in_quotes.hpp"

namespace odeon::detail {

result<> notify_service_manager(std::string_view state) {
  const char* const variable = std::getenv("NOTIFY_SOCKET");
  const std::string_view name = variable != nullptr ? variable : "";
  if (name.empty()) return {};
  const std::string action =
      fmt::format("cannot send {} to NOTIFY_SOCKET {}", state, fabric::in_quotes(name));

  sockaddr_un address{.sun_family = AF_UNIX, .sun_path = {}};
  if ((name[0] != '/' && name[0] != '@') || name.size() >= sizeof address.sun_path)
    return system_failure(action, EINVAL);
  name.copy(address.sun_path, name.size());
  if (name[0] == '@') address.sun_path[0] = '\0';
  const auto size = static_cast<socklen_t>(offsetof(sockaddr_un, sun_path) + name.size());

  // A manager that reads nothing must not hold up the master for long.
  constexpr timeval patience{.tv_sec = 2, .tv_usec = 0};
  const unique_fd socket{::socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)};
  if (!socket ||
      ::setsockopt(socket.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof patience) != 0 ||
      ::sendto(socket.get(), state.data(), state.size(), MSG_NOSIGNAL,
               reinterpret_cast<const sockaddr*>(&address), size) < 0)
    return system_failure(action);
  return {};
}

}  // namespace odeon::detail
