#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/clock.hpp"

namespace odeon::fabric {

/// Makes one reliable, ordered stream of messages each way from the datagrams that two endpoints
/// exchange. It does no I/O, and has one caller at a time. `qos::ack_repair` makes Odeon's own.
class repair {
 public:
  /// The most that `send` is given.
  static constexpr std::size_t max_message = std::size_t{33} << 10;

  virtual ~repair() = default;

  [[nodiscard]] virtual bool has_room() const noexcept = 0;
  virtual void send(buffer&& message) = 0;

  /// Fills in the next datagram that should leave, and returns its size: 0 if none should.
  virtual std::size_t write(std::span<std::byte> datagram, time_point now) = 0;
  /// Appends the messages that a datagram completes. False, if it makes no sense.
  virtual bool read(bytes datagram, time_point now, std::vector<buffer>& arrived) = 0;

  /// When `write` must be called again, if nothing happens before.
  [[nodiscard]] virtual time_point due() const noexcept = 0;
  /// Whether the peer is known to have all that was sent.
  [[nodiscard]] virtual bool is_flushed() const noexcept = 0;
};

/// The pool outlives what is made.
using repair_factory = std::unique_ptr<repair> (*)(std::size_t datagram_size, buffer_pool& pool);

}  // namespace odeon::fabric
