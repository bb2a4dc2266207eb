#pragma once

#include <cstddef>
#include <span>

#include "odeon/fabric/detail/transports/link.hpp"

namespace odeon::fabric {

/// The rest of a packet, which still lies in the kernel.
class byte_source {
 public:
  /// Takes what has come of the next bytes, and returns their number, which may be 0. It never
  /// passes the end of the packet. With an empty `into` it discards them.
  virtual std::size_t read(std::span<std::byte> into) noexcept = 0;

 protected:
  ~byte_source() = default;
};

/// Lets a transport read a packet straight into the memory where it belongs.
class landing_site {
 public:
  /// `offer` needs this much of a packet to tell where it belongs.
  static constexpr std::size_t least_offered = 64;

  /// Offers the start of a packet that ends its message. True, if the site has taken those bytes
  /// and wants the others through `land`. Otherwise the packet must be delivered whole.
  virtual bool offer(peer_id from, const packet& start) = 0;

  /// Reads once more of a message whose start it has, from `offer` or `packet_sink::deliver`.
  /// False says that the peer is lost.
  virtual bool land(peer_id from, tag label, byte_source& source) = 0;

 protected:
  ~landing_site() = default;
};

}  // namespace odeon::fabric
