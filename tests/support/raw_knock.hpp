#pragma once

#include <fcntl.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <span>

#include "odeon/fabric/detail/base/posix.hpp"

namespace odeon::test {

/// Sends any bytes through a Unix socket, with up to three copies of a descriptor that it watches.
class raw_knock {
 public:
  static constexpr std::size_t most_copies = 3;

  raw_knock(int socket, std::span<const std::byte> contents, std::size_t copies) {
    std::array<int, 2> ends{};
    if (::pipe2(ends.data(), O_NONBLOCK | O_CLOEXEC) != 0) throw detail::system_failure("pipe2");
    witness_ = detail::unique_fd{ends[0]};
    const detail::unique_fd enclosed{ends[1]};

    iovec data{const_cast<std::byte*>(contents.data()), contents.size()};
    alignas(cmsghdr) std::array<char, CMSG_SPACE(most_copies * sizeof(int))> control{};
    msghdr envelope{};
    envelope.msg_iov = &data;
    envelope.msg_iovlen = 1;
    if (copies != 0) {
      const cmsghdr rights{CMSG_LEN(copies * sizeof(int)), SOL_SOCKET, SCM_RIGHTS};
      std::memcpy(control.data(), &rights, sizeof rights);
      for (std::size_t i = 0; i < copies; ++i)
        std::memcpy(&control.at(CMSG_LEN(i * sizeof(int))), &ends[1], sizeof(int));
      envelope.msg_control = control.data();
      envelope.msg_controllen = CMSG_SPACE(copies * sizeof(int));
    }
    if (::sendmsg(socket, &envelope, MSG_DONTWAIT | MSG_NOSIGNAL) < 0)
      throw detail::system_failure("sendmsg");
  }

  /// Whether no copy is on its way or open any more.
  [[nodiscard]] bool is_closed() const noexcept {
    char nothing = 0;
    return ::read(witness_.get(), &nothing, 1) == 0;
  }

 private:
  detail::unique_fd witness_;
};

}  // namespace odeon::test
