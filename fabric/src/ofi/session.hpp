#pragma once

#include <rdma/fabric.h>

#include <cstddef>
#include <cstdint>
#include <optional>

#include "transport.hpp"

namespace odeon::fabric::ofi {

enum class frame_kind : std::uint64_t {
  hello = 1,     ///< First from a link. `label` is the receiver's id, the payload our name.
  data = 2,      ///< A packet.
  receipt = 3,   ///< Only carries `received`, and has no place in the stream.
  farewell = 4,  ///< Last in the stream: the sender has closed, or reads no more.
};

/// What starts every libfabric message. It is small enough to leave room in an injection.
struct frame_header {
  endpoint_id from = 0;
  /// The sender's `session::sent` before this frame, and its `session::received`.
  std::uint32_t position = 0;
  std::uint32_t received = 0;
  tag label = 0;
  std::uint64_t remaining = 0;
  frame_kind kind = frame_kind::data;
};

/// What is known of one peer. Each direction is a stream of frames, measured in a load that wraps.
///
/// Receipts do two jobs that libfabric does not. They bound what the provider queues for a
/// receiver, and they say what has arrived: over TCP, a send completes while its bytes are still in
/// this process, or in a socket that closing would reset.
struct session {
  /// What a frame weighs beside its payload: about what the provider spends to queue one.
  static constexpr std::uint32_t frame_load = 1024;
  /// The most load that may be on its way.
  static constexpr std::uint32_t window = 1U << 20;
  /// A receiver never sits on this much without a receipt. Less than this fits in the first buffer
  /// of its socket, so it arrives even if the receiver is not polling.
  static constexpr std::uint32_t receipt_load = 48U << 10;

  static constexpr std::uint32_t load_of(bytes payload) noexcept {
    return frame_load + static_cast<std::uint32_t>(payload.size());
  }

  [[nodiscard]] std::uint32_t unconfirmed() const noexcept { return sent - confirmed; }
  [[nodiscard]] bool owes_receipt() const noexcept {
    return !has_ended && received - reported >= receipt_load;
  }
  [[nodiscard]] bool is_flushed() const noexcept {
    return has_ended || (slots_in_use == 0 && unconfirmed() < receipt_load);
  }

  /// Takes the peer's `received`, unless it is stale or was never sent.
  void confirm(std::uint32_t position) noexcept {
    if (position - confirmed <= unconfirmed()) confirmed = position;
  }

  endpoint_id id = 0;
  fi_addr_t address = FI_ADDR_NOTAVAIL;
  /// Only the driver touches this, and it needs no lock.
  peer_id peer = any_peer;

  std::uint32_t sent = 0;
  std::uint32_t confirmed = 0;
  std::uint32_t received = 0;
  std::uint32_t reported = 0;
  std::uint32_t slots_in_use = 0;
  std::uint32_t transfers = 0;

  /// A frame has passed, one way or the other.
  bool is_connected = false;
  bool has_greeted = false;
  bool has_said_farewell = false;
  /// Its loss has been reported.
  bool has_ended = false;
  /// The provider turned the last frame away.
  bool is_refused = false;
  /// It is broken because the provider cannot lock memory here.
  bool is_starved = false;
  bool counts_as_flushed = true;
  /// Set once a send has failed: when to give up on what the peer had sent before.
  std::optional<time_point> ends_at;
};

}  // namespace odeon::fabric::ofi
