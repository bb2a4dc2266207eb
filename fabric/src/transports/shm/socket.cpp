#include "transports/shm/socket.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <cstring>
#include <fstream>
#include <limits>

namespace odeon::fabric::shm {
namespace {

class socket_name {
 public:
  explicit socket_name(endpoint_id id) {
    address_.sun_family = AF_UNIX;
    // The zero byte in front makes the name abstract.
    const char* end = fmt::format_to(&address_.sun_path[1], "odeon.{:016x}", id);
    size_ = static_cast<socklen_t>(end - reinterpret_cast<const char*>(&address_));
  }

  [[nodiscard]] const sockaddr* get() const noexcept {
    return reinterpret_cast<const sockaddr*>(&address_);
  }
  [[nodiscard]] socklen_t size() const noexcept { return size_; }

 private:
  sockaddr_un address_{};
  socklen_t size_ = 0;
};

/// A record of one greeting, with room for exactly one descriptor.
class envelope {
 public:
  explicit envelope(greeting& hello) noexcept : contents_{&hello, sizeof hello} {
    header_.msg_iov = &contents_;
    header_.msg_iovlen = 1;
    header_.msg_control = control_.data();
    header_.msg_controllen = CMSG_LEN(sizeof(int));
  }
  envelope(const envelope&) = delete;
  envelope& operator=(const envelope&) = delete;
  ~envelope() = default;

  [[nodiscard]] msghdr* get() noexcept { return &header_; }

  void enclose(int fd) noexcept {
    cmsghdr rights{};
    rights.cmsg_len = CMSG_LEN(sizeof fd);
    rights.cmsg_level = SOL_SOCKET;
    rights.cmsg_type = SCM_RIGHTS;
    std::memcpy(control_.data(), &rights, sizeof rights);
    std::memcpy(&control_[CMSG_LEN(0)], &fd, sizeof fd);
  }

  [[nodiscard]] unique_fd take_enclosed() noexcept {
    const cmsghdr* rights = CMSG_FIRSTHDR(&header_);
    int fd = -1;
    if (rights != nullptr && rights->cmsg_level == SOL_SOCKET && rights->cmsg_type == SCM_RIGHTS &&
        rights->cmsg_len == CMSG_LEN(sizeof fd))
      std::memcpy(&fd, &control_[CMSG_LEN(0)], sizeof fd);
    return unique_fd{fd};
  }

 private:
  iovec contents_;
  msghdr header_{};
  alignas(cmsghdr) std::array<std::byte, CMSG_SPACE(sizeof(int))> control_{};
};

bool is_our_user(const unique_fd& socket) noexcept {
  ucred other{};
  socklen_t size = sizeof other;
  return ::getsockopt(socket.get(), SOL_SOCKET, SO_PEERCRED, &other, &size) == 0 &&
         other.uid == ::geteuid();
}

/// ETOOMANYREFS: this user has more descriptors in flight than `ulimit -n`, as when many ranks
/// connect at once. It passes as they are received.
attempt after_failure() noexcept {
  const bool passes =
      errno == EAGAIN || errno == EINTR || errno == ETOOMANYREFS || errno == ENOBUFS;
  return passes ? attempt::retry : attempt::failed;
}

}  // namespace

result<std::string> host_identity() {
  constexpr const char* boot_path = "/proc/sys/kernel/random/boot_id";
  constexpr const char* namespace_path = "/proc/thread-self/ns/net";
  std::string boot;
  if (std::ifstream file{boot_path}; !(file >> boot)) return system_failure(boot_path);
  struct stat network{};
  if (::stat(namespace_path, &network) != 0) return system_failure(namespace_path);
  // A hash, because every rank of a job keeps every other's.
  const std::string whole = fmt::format("{}/{:x}/{:x}", boot, network.st_ino, ::geteuid());
  const XXH64_hash_t hash = XXH3_64bits(whole.data(), whole.size());
  return std::string{reinterpret_cast<const char*>(&hash), sizeof hash};
}

result<unique_fd> open_socket() {
  unique_fd socket{::socket(AF_UNIX, SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!socket) return system_failure("socket");
  return socket;
}

result<unique_fd> listen_as(endpoint_id id) {
  auto socket = open_socket();
  if (!socket) return socket;
  const socket_name name{id};
  if (::bind(socket->get(), name.get(), name.size()) != 0) return system_failure("bind");
  // The kernel lowers this to the most that it allows.
  if (::listen(socket->get(), std::numeric_limits<int>::max()) != 0)
    return system_failure("listen");
  return socket;
}

attempt connect_to(const unique_fd& socket, endpoint_id id) {
  const socket_name name{id};
  if (::connect(socket.get(), name.get(), name.size()) != 0) return after_failure();
  return is_our_user(socket) ? attempt::done : attempt::failed;
}

unique_fd accept_from(const unique_fd& listener) {
  while (true) {
    unique_fd socket{::accept4(listener.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC)};
    if (!socket || is_our_user(socket)) return socket;
  }
}

bool has_caller(const unique_fd& listener) noexcept {
  pollfd watched{listener.get(), POLLIN, 0};
  return ::poll(&watched, 1, 0) > 0;
}

attempt send_greeting(const unique_fd& socket, greeting hello, const unique_fd& segment) {
  envelope record{hello};
  record.enclose(segment.get());
  return ::sendmsg(socket.get(), record.get(), MSG_NOSIGNAL) < 0 ? after_failure() : attempt::done;
}

attempt receive_greeting(const unique_fd& socket, greeting& hello, unique_fd& segment) {
  envelope record{hello};
  const ssize_t size = ::recvmsg(socket.get(), record.get(), MSG_CMSG_CLOEXEC | MSG_TRUNC);
  if (size < 0) return after_failure();
  segment = record.take_enclosed();
  return size == sizeof hello ? attempt::done : attempt::failed;
}

void ring_doorbell(const unique_fd& socket) noexcept {
  // It fails only if the bell is already ringing, or the other end has gone.
  const char bell = 0;
  ::send(socket.get(), &bell, 1, MSG_NOSIGNAL);
}

void clear_doorbell(int socket) noexcept {
  char bell = 0;
  ::recv(socket, &bell, 1, 0);
}

void hang_up(const unique_fd& socket) noexcept {
  ::shutdown(socket.get(), SHUT_RDWR);
}

}  // namespace odeon::fabric::shm
