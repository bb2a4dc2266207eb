#pragma once

#include <rdma/fabric.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>

#include "base/system.hpp"
#include "transports/ofi/frame.hpp"
#include "transports/ofi/send_log.hpp"
#include "transports/transport.hpp"

namespace odeon::fabric::ofi {

/// What is known of the connection under a session.
enum class health : std::uint8_t {
  sound,
  /// The provider has taken no frame yet, since it is making the first connection.
  unreached,
  /// The provider turns frames away although none of ours are queued, so it is connecting again.
  doubtful,
  /// Something failed, and the peer has not been heard since.
  broken,
  /// The provider cannot lock memory here.
  starved,
};

/// What has been found out about the way to a peer, since it fell silent.
struct path_check {
  /// The last finding.
  result<> path;
  /// How long every finding has been a failure.
  duration blocked_for{};
  /// A connection of our own to the peer's listener, while it is being made.
  unique_fd trial;
  time_point trial_began{};
  bool has_connected = false;
};

/// What is known of one peer. Each direction is a stream of frames, measured in a load that wraps.
///
/// Receipts do two jobs that libfabric does not. They bound what the provider queues for a
/// receiver, and they say what has arrived: over TCP, a send completes while its bytes are still in
/// this process, or in a socket that a reset empties without a word to either end.
struct session {
  /// The most load that may be on its way. A farewell may come on top.
  static constexpr std::uint32_t window = 1U << 20;
  /// A receiver never sits on this much without a receipt. Less than this fits in the first buffer
  /// of its socket, so it arrives even if the receiver is not polling.
  static constexpr std::uint32_t receipt_load = 48U << 10;
  /// An injection leaves no trace, so after this many a frame takes a slot. A queue that is full
  /// then holds a slot of ours, which tells it from a connection that has gone. No queue is this
  /// short.
  static constexpr std::uint32_t most_injections = 24;
  /// Many round trips, so that steady traffic needs no probes, and an answer usually comes first.
  static constexpr duration first_pause = std::chrono::milliseconds{10};
  /// A peer that polls has accepted a new connection long before this.
  static constexpr duration reconnection = std::chrono::milliseconds{100};

  [[nodiscard]] bool owes_receipt() const noexcept {
    return is_receipt_due || received - reported >= receipt_load;
  }
  /// Whether it has something to send besides new packets.
  [[nodiscard]] bool is_behind() const noexcept {
    return !has_ended && (owes_receipt() || is_request_due || is_probe_due || log.is_rewound());
  }
  /// Each try would start a connection, so only probes try. A first connection never rests, since
  /// a peer that is late to poll would then wait for the next probe.
  [[nodiscard]] bool is_resting() const noexcept {
    return (silence >= reconnection && state != health::unreached) || state == health::starved;
  }
  [[nodiscard]] bool is_flushed() const noexcept {
    return log.unconfirmed() == 0 || (slots_in_use == 0 && log.unconfirmed() < receipt_load &&
                                      state == health::sound && !log.is_rewound());
  }
  /// Whether only an answer can show that all is well.
  [[nodiscard]] bool awaits_answer() const noexcept {
    return log.unconfirmed() != 0 || has_gap || state != health::sound;
  }

  endpoint_id id = 0;
  fi_addr_t address = FI_ADDR_NOTAVAIL;
  /// Only the driver touches this, and it needs no lock.
  peer_id peer = any_peer;

  send_log log;
  std::uint32_t received = 0;
  std::uint32_t reported = 0;
  std::uint32_t slots_in_use = 0;
  std::uint32_t transfers = 0;
  /// Since the last frame in a slot, or since the peer had all that we sent.
  std::uint32_t injections = 0;

  health state = health::sound;
  /// The sum of the pauses since it stopped being sound. Time in which the driver did not poll, and
  /// so could not have heard the peer, does not count.
  duration silence{};
  /// The sum of the pauses in which it has awaited an answer, since the peer was last heard.
  duration unanswered{};
  /// The time of the first of those checks, and their number.
  time_point unanswered_since{};
  std::uint32_t unanswered_checks = 0;
  /// Null until `unanswered` is long.
  std::unique_ptr<path_check> check;
  /// The provider's negative code, if it turned the last frame away with an error.
  int send_failure = 0;
  /// From one check to the next.
  duration pause = first_pause;
  /// Empty until the driver next reads the clock.
  std::optional<time_point> check_at;

  /// A frame has passed, one way or the other.
  bool is_connected = false;
  bool has_greeted = false;
  bool has_said_farewell = false;
  /// Its loss has been reported.
  bool has_ended = false;
  /// The peer ended it, and closes the connection itself.
  bool has_left = false;
  /// Nothing may leave until the connection that failed has been removed.
  bool must_reconnect = false;
  /// The provider turned the last frame away.
  bool is_refused = false;
  /// The provider's last attempt to connect may have been turned down.
  bool may_be_rejected = false;
  /// The peer has sent more than `received`, and the next frame is not among what came.
  bool has_gap = false;
  /// The peer has confirmed a frame since the last check.
  bool has_advanced = false;
  bool is_receipt_due = false;
  bool is_request_due = false;
  bool is_probe_due = false;
  bool is_chore = false;
  bool is_watched = false;
  bool counts_as_flushed = true;
  /// How often it has been checked since it ended.
  std::uint8_t last_checks = 0;
};

}  // namespace odeon::fabric::ofi
