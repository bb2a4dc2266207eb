#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include "transports/transport.hpp"

namespace odeon::fabric::datagram {

/// Sends and receives bare datagrams, which may be lost, repeated, reordered or damaged. One thread
/// at a time may call it, but for the calls that only describe it.
class port {
 public:
  /// The port's own note on where a peer is.
  using place = std::uint64_t;

  virtual ~port() = default;

  /// As in `transport`. Every contact of one kind of port has the same size.
  [[nodiscard]] virtual std::string_view name() const noexcept = 0;
  [[nodiscard]] virtual bytes contact() const noexcept { return {}; }
  [[nodiscard]] virtual int descriptor() const noexcept { return -1; }
  [[nodiscard]] virtual bool reaches(endpoint_id id, bytes contact) const noexcept = 0;

  [[nodiscard]] virtual std::size_t largest() const noexcept = 0;
  [[nodiscard]] virtual const clock& time() const noexcept = 0;

  /// Only for a peer that it reaches.
  [[nodiscard]] virtual std::optional<place> resolve(endpoint_id id, bytes contact) = 0;
  /// Undoes one `resolve`.
  virtual void forget(place /*where*/) {}

  /// One that cannot leave is lost like any other.
  virtual void send(place to, bytes datagram) = 0;
  /// The bytes are valid until the next call. Empty bytes say only that something moved.
  [[nodiscard]] virtual std::optional<bytes> receive() = 0;

  /// As in `transport`.
  [[nodiscard]] virtual duration arm() = 0;
  virtual void disarm(bool /*signalled*/) {}
  /// For a clock that does not move by itself: the transport has work at that time.
  virtual void set_alarm(time_point /*due*/) {}
};

}  // namespace odeon::fabric::datagram
