#include "transports/mesh/handshake.hpp"

#include <netinet/in.h>

#include <cstring>

#include "transports/tcp/sockets.hpp"

namespace odeon::fabric::mesh {

contact contact_at(const tcp::socket_address& address) noexcept {
  contact made;
  if (address.storage.ss_family == AF_INET) {
    sockaddr_in narrow{};
    std::memcpy(&narrow, &address.storage, sizeof narrow);
    made = {{}, narrow.sin_port, 4};
    std::memcpy(made.host.data(), &narrow.sin_addr, sizeof narrow.sin_addr);
  } else {
    sockaddr_in6 wide{};
    std::memcpy(&wide, &address.storage, sizeof wide);
    made = {{}, wide.sin6_port, 6};
    std::memcpy(made.host.data(), &wide.sin6_addr, sizeof wide.sin6_addr);
  }
  return made;
}

tcp::socket_address address_of(const contact& listener) noexcept {
  tcp::socket_address made;
  if (listener.ip_version == 4) {
    sockaddr_in narrow{};
    narrow.sin_family = AF_INET;
    narrow.sin_port = listener.port;
    std::memcpy(&narrow.sin_addr, listener.host.data(), sizeof narrow.sin_addr);
    std::memcpy(&made.storage, &narrow, made.size = sizeof narrow);
  } else {
    sockaddr_in6 wide{};
    wide.sin6_family = AF_INET6;
    wide.sin6_port = listener.port;
    std::memcpy(&wide.sin6_addr, listener.host.data(), sizeof wide.sin6_addr);
    std::memcpy(&made.storage, &wide, made.size = sizeof wide);
  }
  return made;
}

std::optional<contact> parse_contact(bytes encoded) noexcept {
  contact found;
  if (encoded.size() != sizeof found) return std::nullopt;
  std::memcpy(&found, encoded.data(), sizeof found);
  if (found.ip_version != 4 && found.ip_version != 6) return std::nullopt;
  return found;
}

int send_greeting(const unique_fd& socket, const greeting& words) noexcept {
  const ssize_t size = ::send(socket.get(), &words, sizeof words, MSG_NOSIGNAL);
  if (size < 0) return tcp::is_passing(errno) ? EAGAIN : errno;
  return size == sizeof words ? 0 : ENOBUFS;
}

int greeting_reader::read(const unique_fd& socket, endpoint_id own_id) noexcept {
  const ssize_t size =
      ::recv(socket.get(), reinterpret_cast<std::byte*>(&words_) + size_, sizeof words_ - size_, 0);
  if (size < 0) return tcp::is_passing(errno) ? EAGAIN : errno;
  if (size == 0) return ECONNRESET;
  size_ += static_cast<std::size_t>(size);
  // What has not come of the preamble is still the right one.
  if (words_.start != preamble) return EPROTO;
  if (size_ < sizeof words_) return EAGAIN;
  const bool is_sensible = words_.to == own_id && words_.kind >= greeting_kind::call &&
                           words_.kind <= greeting_kind::dismissal &&
                           parse_contact(std::as_bytes(std::span{&words_.listener, 1}));
  return is_sensible ? 0 : EPROTO;
}

}  // namespace odeon::fabric::mesh
