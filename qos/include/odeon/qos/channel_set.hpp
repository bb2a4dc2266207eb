#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/result.hpp"
#include "odeon/qos/registry.hpp"

namespace odeon::qos {

/// One end's number for a channel. It is never 0, and a set never gives it out again.
using channel_id = std::uint64_t;

struct channel_set_options {
  /// For the texts of errors.
  std::string peer = "the peer";
  /// Whether frames can travel once and in order, as in `peer_path::is_reliable`.
  bool has_stream = true;
  /// The largest frame on that stream, from 576 to 65,535. This one is a single packet everywhere.
  std::size_t frame_size = 16'000;
  /// The largest bare frame, in the same range, or 0 if there are no datagrams. The two ends must
  /// agree on whether they have a stream, and on whether they have datagrams.
  std::size_t datagram_size = 0;
  /// Counts those that either end opened. At most 16,384.
  std::size_t max_channels = 1024;
  /// A channel whose purpose is not 0 may be this many beyond that.
  std::size_t spare_channels = 0;
  /// The peer learns this, and refuses to send a larger one.
  std::size_t max_message = std::size_t{64} << 30;
  /// Asked, from inside `read`, whether the peer may open a channel with those checked attributes.
  /// An error's text is the reason that the peer gets. It must not call the set.
  std::function<result<>(const attributes& settings, std::uint64_t purpose)> admit{};
};

/// A channel's first event is `opened` or `accepted`, and its last is `closed`, whatever happens.
struct channel_event {
  enum class kind : std::uint8_t {
    opened,    ///< The answer to `open`. A refusal is `errc::refused`, with the peer's reason.
    accepted,  ///< The peer has opened a channel. `label` is its purpose.
    sent,      ///< The send with that `token` has completed or failed.
    message,   ///< One has come, with its `label` and `payload`. It must be `consumed`.
    closed,    ///< Either end closed it, and both have drained; or else it failed.
  };

  kind what = kind::opened;
  channel_id channel = 0;
  std::uint64_t label = 0;
  /// In a message: 0, or a receipt that must be given to `handled`.
  std::uint64_t token = 0;
  fabric::buffer payload{};
  result<> status{};
};

/// What `write` made.
struct written_frame {
  std::size_t size = 0;
  /// If so it may be lost, repeated or reordered, and should go by `post_loose`. If not, it is
  /// *sure*, and needs the stream.
  bool is_bare = false;
};

struct channel_statistics {
  std::uint64_t sent = 0;  ///< Sends that completed, and their bytes.
  std::uint64_t sent_bytes = 0;
  std::uint64_t failed = 0;
  std::uint64_t overloaded = 0;  ///< Sends that were refused for a full queue.
  std::uint64_t unfinished = 0;
  std::uint64_t unfinished_bytes = 0;
  std::uint64_t received = 0;
  std::uint64_t received_bytes = 0;
  std::uint64_t held_bytes = 0;  ///< The credit of the messages that are not yet consumed.
  sender_statistics sender{};
};

/// The channels between this end and one peer. It does no I/O, reads no clock and calls nothing
/// back but `admit`: frames and the time go in, frames and events come out. It has one caller at a
/// time, who gives it the peer's frames, and calls `write` and `take_events` whenever it is `due`.
class channel_set {
 public:
  /// The registry and the pool must outlive it. Throws `errc::invalid_argument`.
  channel_set(const registry& types, fabric::buffer_pool& pool, channel_set_options options = {});
  ~channel_set();

  /// Sends and `close` may follow at once, and wait for the answer. `purpose` is for the peer.
  result<channel_id> open(const attributes& wanted, std::uint64_t purpose = 0);

  /// Queues a message, which then has exactly one `sent` event. If the call fails there is none,
  /// and the caller keeps the payload: `errc::overloaded` past the channel's `queue`, `too_large`,
  /// or `shutdown` once either end has begun to close. The earlier of `deadline` and the channel's
  /// own applies.
  result<> send(channel_id channel, std::uint64_t token, std::uint64_t label,
                fabric::buffer&& payload, time_point now, time_point deadline = never);

  /// Fails an unfinished send with that token with `errc::cancelled`. False, if there is none.
  bool cancel(channel_id channel, std::uint64_t token);

  /// Refuses further sends at both ends, and ends the channel once theirs have finished.
  void close(channel_id channel);

  // These two and `close` ignore a channel that has ended.

  /// A message of that size no longer takes memory, so its credit returns.
  void consumed(channel_id channel, std::size_t size);
  /// The handler of a message with a receipt has run. If there was none to give it to, the
  /// peer's send fails with `errc::refused`.
  void handled(channel_id channel, std::uint64_t receipt, bool was_delivered = true);

  /// For a lost peer or shutdown. Whatever is unfinished fails with that code, as do later calls.
  void fail_all(const error& cause);

  /// Takes one of the peer's frames, of either sort. One that makes no sense is an error, with
  /// which `fail_all` has then been called.
  result<> read(fabric::bytes frame, time_point now);

  /// Runs the timers, and fills in the next frame. Call it until the size is 0. `room` holds the
  /// larger of `frame_size` and `datagram_size`.
  written_frame write(std::span<std::byte> room, time_point now);

  /// While the stream is full, `write` makes only bare frames. Messages then wait here and not in
  /// the transport, where an urgent one could not pass them.
  void set_stream_full(bool is_full) noexcept;

  /// What has happened since the last call, in order. The events last until the next call, and the
  /// set may be used meanwhile.
  std::span<channel_event> take_events();

  /// When `write` or `take_events` has work: perhaps `at_once`, or `never`. Any call may change it.
  [[nodiscard]] time_point due() const noexcept;

  /// Whether no operation is unfinished, and there is nothing to write or take. Sure frames that
  /// are still on their way do not count, here or in `is_stalled`.
  [[nodiscard]] bool is_idle() const noexcept;
  /// Whether it is not idle, and only the peer can change that: by consuming or handling messages,
  /// or by finishing its own sends on a channel that is closing. No deadline runs. Where frames may
  /// be lost, it can take 100 ms to see that a handler has run.
  [[nodiscard]] bool is_stalled() const noexcept;

  // These know a channel until the `take_events` after the one that gave its `closed`.

  /// With every default filled in. Null, for an unknown channel.
  [[nodiscard]] const attributes* settings(channel_id channel) const noexcept;
  result<channel_statistics> statistics(channel_id channel) const;

 private:
  class state;

  std::unique_ptr<state> state_;
};

}  // namespace odeon::qos
