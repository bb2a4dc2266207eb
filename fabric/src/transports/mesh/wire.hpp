#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "transports/transport.hpp"

/// `tcp` between endpoints that know each other's address. Each direction between two of them is
/// one stream of frames, which outlasts any number of connections. A connection starts with a
/// greeting each way, and then each stream goes on from the byte that the other end asked for.
namespace odeon::fabric::mesh {

/// The last byte is the version of this format. It differs from the preamble of a service.
inline constexpr std::array<std::uint8_t, 8> preamble{0x8f, 'o', 'd', 'e', 'o', 'n', '\r', 1};

/// Where an endpoint listens.
struct contact {
  /// An IPv4 address takes the first four bytes.
  std::array<std::uint8_t, 16> host{};
  /// In network byte order.
  std::uint16_t port = 0;
  /// 4 or 6.
  std::uint16_t ip_version = 0;
};

enum class greeting_kind : std::uint32_t {
  call = 1,   ///< From a dialler that has never had a connection with the other end.
  recall,     ///< From one that has. An endpoint that does not know it has forgotten it.
  welcome,    ///< The streams go on over this connection.
  refusal,    ///< The call is stale, or has crossed one that goes first.
  dismissal,  ///< The sender has given up on the receiver, or does not want it.
};

struct greeting {
  std::array<std::uint8_t, 8> start = preamble;
  endpoint_id from = 0;
  /// Ids cannot be guessed, so only a caller that has the receiver's address is answered.
  endpoint_id to = 0;
  /// The number of this connection between the two. A refusal has that of the latest one.
  std::uint64_t generation = 0;
  /// How many bytes of the receiver's stream the sender has.
  std::uint64_t received = 0;
  greeting_kind kind = greeting_kind::call;
  contact listener;
};

enum class frame_kind : std::uint32_t {
  packet = 1,  ///< `size` bytes of a message follow.
  loan,        ///< A whole message follows. Its sender waits for a receipt to reuse the memory.
  receipt,     ///< It only carries `received`.
  farewell,    ///< The last frame of a stream.
};

struct frame_header {
  tag label = 0;
  /// As in `packet`.
  std::uint64_t remaining = 0;
  /// As in `greeting`.
  std::uint64_t received = 0;
  std::uint32_t size = 0;
  frame_kind kind = frame_kind::packet;
};

/// Has room for a header beside a round number of bytes.
inline constexpr std::size_t largest_packet = (std::size_t{256} << 10) + 64;

}  // namespace odeon::fabric::mesh
