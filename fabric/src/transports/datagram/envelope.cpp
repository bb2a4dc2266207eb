#include "transports/datagram/envelope.hpp"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <algorithm>
#include <cstring>

namespace odeon::fabric::datagram {
namespace {

constexpr std::size_t from_at = 8;
constexpr std::size_t kind_at = 16;
constexpr std::size_t contact_size_at = 17;

std::uint64_t checksum_of(bytes datagram, endpoint_id to) noexcept {
  return XXH3_64bits_withSeed(datagram.data() + from_at, datagram.size() - from_at, to);
}

}  // namespace

std::optional<envelope> envelope::open(bytes datagram, endpoint_id self) noexcept {
  if (datagram.size() < header_size) return std::nullopt;
  std::uint64_t checksum = 0;
  std::memcpy(&checksum, datagram.data(), sizeof checksum);
  const auto contact_size = static_cast<std::size_t>(datagram[contact_size_at]);
  if (checksum != checksum_of(datagram, self) || contact_size > datagram.size() - header_size)
    return std::nullopt;
  envelope opened{.kind = static_cast<content>(datagram[kind_at]),
                  .contact = datagram.subspan(header_size, contact_size),
                  .body = datagram.subspan(header_size + contact_size)};
  std::memcpy(&opened.from, &datagram[from_at], sizeof opened.from);
  return opened;
}

bytes envelope::seal(std::span<std::byte> room, std::size_t body_start,
                     endpoint_id to) const noexcept {
  const std::size_t front = header_size + contact.size();
  const std::span<std::byte> datagram = room.subspan(body_start - front, front + body.size());
  std::memcpy(&datagram[from_at], &from, sizeof from);
  datagram[kind_at] = static_cast<std::byte>(kind);
  datagram[contact_size_at] = static_cast<std::byte>(contact.size());
  std::ranges::copy(contact, datagram.begin() + header_size);
  const std::uint64_t checksum = checksum_of(datagram, to);
  std::memcpy(datagram.data(), &checksum, sizeof checksum);
  return datagram;
}

}  // namespace odeon::fabric::datagram
