#pragma once

#include <fcntl.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

#include <cstddef>
#include <filesystem>
#include <string>

namespace odeon::test {

/// Resets this process's established TCP connections: what their sockets hold is lost, and the
/// other end gets an RST. Returns how many. One with both ends in this process may count twice.
///
/// It needs no privilege, and other threads may be using the sockets. It spares the standard
/// streams, but not a launcher's connection, such as that of PMIx.
inline std::size_t reset_connections() {
  const auto is_established = [](int socket) {
    tcp_info info{};
    socklen_t size = sizeof info;
    return ::getsockopt(socket, IPPROTO_TCP, TCP_INFO, &info, &size) == 0 &&
           info.tcpi_state == TCP_ESTABLISHED;
  };
  std::size_t count = 0;
  for (const auto& entry : std::filesystem::directory_iterator{"/proc/self/fd"}) {
    const int number = std::stoi(entry.path().filename().string());
    if (number <= STDERR_FILENO || !is_established(number)) continue;
    // Another thread may give the number a new meaning, but not the copy.
    const int copy = ::fcntl(number, F_DUPFD_CLOEXEC, 0);
    if (copy < 0) continue;
    sockaddr nowhere{};
    nowhere.sa_family = AF_UNSPEC;
    if (is_established(copy) && ::connect(copy, &nowhere, sizeof nowhere) == 0) {
      // A socket that gets an RST turns readable. One that has only been disconnected does not.
      ::shutdown(copy, SHUT_RDWR);
      ++count;
    }
    ::close(copy);
  }
  return count;
}

}  // namespace odeon::test
