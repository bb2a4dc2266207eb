#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "transports/transport.hpp"

/// Each direction of a connection is the preamble, then for each message a header and its bytes.
namespace odeon::fabric::tcp {

/// The last byte is the version of this format. No text protocol starts with the first.
inline constexpr std::array<std::uint8_t, 8> preamble{0x8f, 'o', 'd', 'e', 'o', 'n', '\n', 1};

struct message_header {
  tag label = 0;
  std::uint64_t size = 0;
};

/// Of a packet, and so of a message with the reserved tag.
inline constexpr std::size_t largest_packet = std::size_t{128} << 10;

/// Turns the bytes of one connection into packets, wherever the reads cut them. It keeps no payload
/// but that of an unfinished one-sided message, which must arrive as one packet.
class stream_reader {
 public:
  /// False, if the peer is lost.
  [[nodiscard]] bool feed(bytes input, peer_id from, packet_sink& sink);

  /// How much of the current message has still to come.
  [[nodiscard]] std::uint64_t awaited() const noexcept { return awaited_; }

 private:
  // Each takes what it can off `input`, and returns false if the peer is lost.
  bool take_preamble(bytes& input, peer_id from, packet_sink& sink);
  bool take_header(bytes& input, peer_id from, packet_sink& sink);
  bool take_rest(bytes& input, peer_id from, packet_sink& sink);

  std::size_t preamble_size_ = 0;
  std::size_t header_size_ = 0;
  message_header header_;
  std::uint64_t awaited_ = 0;
  buffer one_sided_;
};

}  // namespace odeon::fabric::tcp
