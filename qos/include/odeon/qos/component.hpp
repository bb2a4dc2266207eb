#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/error.hpp"
#include "odeon/qos/attributes.hpp"

namespace odeon::qos {

/// What `due` gives for work that is ready, and for none.
inline constexpr time_point at_once = time_point::min();
inline constexpr time_point never = time_point::max();

/// What a sender is given to deliver. Ids rise.
struct message {
  std::uint64_t id = 0;
  std::uint64_t label = 0;
  /// Valid until the sender releases or reports the message, or is told to abandon it.
  fabric::bytes payload;
};

/// Hears the results of a component's halves. They may call it from any of their own calls.
class listener {
 public:
  virtual ~listener() = default;

  /// Optional, before either of the next two: the sender will not read that payload again.
  virtual void released(std::uint64_t /*id*/) {}
  virtual void completed(std::uint64_t id) = 0;
  virtual void failed(std::uint64_t id, const error& cause) = 0;
  /// The receiver gets `receipt` back in `handled`, unless it is 0.
  virtual void deliver(std::uint64_t label, fabric::buffer&& payload, std::uint64_t receipt) = 0;
};

struct sender_statistics {
  std::uint64_t segments = 0;  ///< Written for the first time.
  std::uint64_t resent = 0;
  std::uint64_t timeouts = 0;
  std::uint64_t congestion_window = 0;  ///< In segments.
  duration round_trip{};                ///< Smoothed.
};

/// The half of a component that sends. It does no I/O, and has one caller at a time.
class sender {
 public:
  virtual ~sender() = default;

  /// Whether `take` may be called with a payload of that size. An idle sender has room for any.
  [[nodiscard]] virtual bool has_room(std::size_t size) const noexcept = 0;
  virtual void take(const message& next) = 0;
  /// The send has failed for a reason of the channel's. The sender reports nothing more of it.
  virtual void abandon(std::uint64_t id) = 0;

  /// Fills in one record for the peer's receiver, and returns its size: 0 if there is none, or if
  /// it needs more room.
  virtual std::size_t write(std::span<std::byte> room, time_point now) = 0;
  /// Takes a record of the peer's receiver. Throws `errc::malformed`.
  virtual void read(fabric::bytes record, time_point now) = 0;
  /// When `write` must be called, if nothing happens before.
  [[nodiscard]] virtual time_point due() const noexcept = 0;

  /// Whether it holds no message, and waits for nothing from the peer.
  [[nodiscard]] virtual bool is_idle() const noexcept = 0;
  /// Whether all that it holds has arrived, and only the peer's handlers can complete any of it.
  [[nodiscard]] virtual bool awaits_handlers() const noexcept { return false; }
  [[nodiscard]] virtual sender_statistics statistics() const noexcept { return {}; }
};

/// The half that receives. One that never answers needs only `read`.
class receiver {
 public:
  virtual ~receiver() = default;

  /// Takes a record of the peer's sender. Throws `errc::malformed` or `errc::too_large`.
  virtual void read(fabric::bytes record, time_point now) = 0;
  /// A message's handler has run, or there was none to give it to.
  virtual void handled(std::uint64_t /*receipt*/, bool /*was_delivered*/) {}

  /// As in `sender`. It is also called before it is due, if a frame is leaving anyway.
  virtual std::size_t write(std::span<std::byte> /*room*/, time_point /*now*/) { return 0; }
  [[nodiscard]] virtual time_point due() const noexcept { return never; }
};

/// What a half is made from. What it refers to outlives the half.
struct half_context {
  /// Checked, and with every default filled in.
  const attributes& settings;
  listener& results;
  fabric::buffer_pool& pool;
  /// If not, records may be lost, repeated or reordered, but never damaged.
  bool is_reliable = true;
  /// The room that `write` gets in an empty frame: at least 512 bytes.
  std::size_t record_size = 0;
  /// A receiver refuses a larger message.
  std::size_t max_message = 0;
};

struct attribute_rule {
  std::string name;
  std::int64_t min = 0;
  std::int64_t max = 0;
  std::int64_t preset = 0;
};

/// A type of delivery. Each end of a channel has both halves.
struct component {
  std::string type;
  /// Its own attributes, beside those that every channel has.
  std::vector<attribute_rule> rules{};
  /// If so, its records travel as bare datagrams where there are any, and not on a repaired stream.
  bool repairs_loss = false;
  std::function<std::unique_ptr<sender>(const half_context&)> make_sender{};
  std::function<std::unique_ptr<receiver>(const half_context&)> make_receiver{};
};

}  // namespace odeon::qos
