#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <unordered_map>
#include <vector>

#include "odeon/fabric/endpoint.hpp"
#include "transports/flush_count.hpp"
#include "transports/look_timer.hpp"
#include "transports/ofi/port.hpp"
#include "transports/ofi/session.hpp"
#include "transports/sleeper.hpp"

namespace odeon::fabric::ofi {

/// What the endpoint must hear of, in the order of each peer's stream.
struct arrival {
  enum class kind : std::uint8_t {
    hello,
    packet,
    transferred,
    farewell,
    silent,
    /// The session's `check` says why.
    unreachable,
    senseless,
    starved,
  };

  [[nodiscard]] bool ends_session() const noexcept { return what >= kind::farewell; }

  kind what = kind::packet;
  session* from = nullptr;
  /// For a hello, the payload is the sender's name.
  packet contents;
  /// Holds the payload, or the transfer, until `release`.
  slot* holder = nullptr;
};

/// Ordered streams of frames with many peers over one port, which outlast the provider's
/// connections. One thread at a time may call it, but for `flushed`.
class exchange {
 public:
  /// If it is guarded, it hears only those that it was told to `meet`.
  exchange(endpoint_id id, port& wire, sleeper& driver, const endpoint_options& options)
      : id_{id},
        port_{wire},
        driver_{driver},
        patience_{options.patience},
        reach_timeout_{std::min(options.reach_timeout, options.patience)},
        is_guarded_{options.guarded} {}

  /// The session with that endpoint, which never moves. Null, if the name is no good.
  session* meet(endpoint_id id, bytes name);

  [[nodiscard]] bool try_send(session& to, const packet& piece);

  /// As `nic::start`.
  [[nodiscard]] std::size_t start(endpoint_id id, const transfer& wanted);

  /// Lets the provider work, and appends what has come. Returns whether anything moved.
  bool collect(std::vector<arrival>& arrivals);

  /// Takes back the buffers of arrivals, and sends the receipts that they call for.
  void release(std::span<const arrival> arrivals);

  /// Tells the peer, if it can, and ignores it from now on. What the provider is doing for it ends
  /// soon, whatever the peer does.
  void end(session& with);
  void end(endpoint_id id);
  /// Follows `end`. The session goes once the provider has done with it.
  void forget(endpoint_id id);

  /// Says farewell to every peer. Returns whether all that was sent is known to have arrived.
  bool say_farewell();

  [[nodiscard]] bool is_flushed() const noexcept { return flushes_.is_flushed(); }

  [[nodiscard]] std::vector<silent_endpoint> silent_endpoints() const;

  /// As `transport::arm`.
  [[nodiscard]] duration arm();

 private:
  // Sending, in exchange.cpp.
  /// Adds a frame to the stream, if it can leave now.
  bool append(session& to, frame_kind kind, const packet& piece);
  bool send(session& to, frame_kind kind, const packet& piece);
  /// Returns whether the connection that failed is out of the way.
  bool reconnect(session& to);
  void note_refusal(session& to, port::outcome why);
  /// Sends what the session is behind with. Returns whether anything left.
  bool catch_up(session& with);
  bool handle_chores();
  void add_chore(session& with);
  /// Returns whether anything completed.
  bool reap();
  void set_refused(session& to, bool is_refused) noexcept;
  void recount(session& changed) noexcept;

  // Receiving, in exchange_receive.cpp.
  void sort_received(std::vector<arrival>& arrivals);
  [[nodiscard]] bool welcomes(endpoint_id stranger) const noexcept;
  /// False, if the frame must wait for an earlier one.
  bool sort(slot& frame, bool may_wait, std::vector<arrival>& arrivals);
  void hear(session& from, const frame_header& header);
  /// Nothing, if the endpoint need not hear of the frame.
  std::optional<arrival::kind> take(session& from, const frame_header& header, bytes payload);

  // What takes a timer, in exchange_checks.cpp.
  void watch(session& with);
  void restart_pause(session& with);
  void set_state(session& with, health state);
  void mark_broken(session& with);
  /// Gives each watched session a time for its check, and returns the first.
  time_point schedule(time_point now) noexcept;
  bool run_checks(std::vector<arrival>& arrivals);
  /// Each returns whether the session needs another check.
  bool check(session& with, time_point now, std::vector<arrival>& arrivals);
  bool check_ended(session& with);
  /// Part of `check`: whether the way to a silent peer has been blocked for the reach timeout.
  bool is_unreachable(session& with, time_point now);
  /// Frees the forgotten sessions that nothing refers to. No arrival may be out.
  void sweep();

  endpoint_id id_;
  port& port_;
  sleeper& driver_;
  duration patience_;
  duration reach_timeout_;
  bool is_guarded_;
  /// For the logs.
  buffer_pool pool_;
  std::unordered_map<endpoint_id, session> sessions_;
  std::vector<decltype(sessions_)::node_type> forgotten_;
  /// Receives and transfers that have completed and have not been sorted.
  std::vector<slot*> received_;
  /// Sessions that the next poll helps to catch up.
  std::vector<session*> chores_;
  /// Sessions that have a check coming.
  std::vector<session*> watched_;
  /// Empty while one of them has no time for it.
  std::optional<time_point> first_check_;
  shm::look_timer looks_;
  bool has_unseen_receives_ = false;
  std::size_t refused_ = 0;
  flush_count flushes_;
};

}  // namespace odeon::fabric::ofi
