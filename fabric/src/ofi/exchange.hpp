#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "ofi/port.hpp"
#include "ofi/session.hpp"
#include "sleeper.hpp"

namespace odeon::fabric::ofi {

/// What the endpoint must hear of, in the order of each peer's stream.
struct arrival {
  enum class kind : std::uint8_t { hello, packet, farewell, broken, starved, transferred };

  kind what = kind::packet;
  session* from = nullptr;
  /// For a hello, the payload is the sender's name.
  packet contents;
  /// Holds the payload, or the transfer, until `release`.
  slot* holder = nullptr;
};

/// Ordered streams of frames with many peers over one port. One thread at a time may call it, but
/// for `flushed`.
class exchange {
 public:
  exchange(endpoint_id id, port& wire, sleeper& driver) noexcept
      : id_{id}, port_{wire}, driver_{driver} {}

  /// The session with that endpoint, which never moves. Null, if the name is no good.
  session* meet(endpoint_id id, bytes name);

  [[nodiscard]] bool try_send(session& to, const packet& piece);

  /// As `card::start`.
  [[nodiscard]] std::size_t start(endpoint_id id, const transfer& wanted);

  /// Lets the provider work, and appends what has come. Returns whether anything moved.
  bool collect(std::vector<arrival>& arrivals);

  /// Takes back the buffers of arrivals, and sends the receipts that they call for.
  void release(std::span<const arrival> arrivals);

  /// Tells the peer, if it can, and ignores it from now on.
  void end(session& with);

  /// Says farewell to every peer. Returns whether all that was sent is known to have arrived.
  bool say_farewell();

  [[nodiscard]] bool flushed() const noexcept { return unflushed_.load() == 0; }

  /// As `transport::arm`.
  [[nodiscard]] duration arm();

 private:
  bool send(session& to, frame_kind kind, const packet& piece);
  /// Returns whether anything completed.
  bool reap();
  /// False, if the frame must wait for an earlier one.
  bool sort(slot& frame, std::vector<arrival>& arrivals);
  bool handle_chores(std::vector<arrival>& arrivals);
  void mark_broken(session& with);
  void add_chore(session& with);
  void set_refused(session& to, bool is_refused) noexcept;
  void recount(session& changed) noexcept;

  endpoint_id id_;
  port& port_;
  sleeper& driver_;
  std::unordered_map<endpoint_id, session> sessions_;
  /// Receives and transfers that have completed and have not been sorted.
  std::vector<slot*> received_;
  /// Sessions that owe a receipt which could not leave, or that are broken.
  std::vector<session*> chores_;
  bool has_unseen_receives_ = false;
  std::size_t refused_ = 0;
  std::atomic<std::size_t> unflushed_{0};
};

}  // namespace odeon::fabric::ofi
