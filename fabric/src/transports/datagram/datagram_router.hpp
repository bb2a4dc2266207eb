#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "odeon/fabric/endpoint.hpp"
#include "transports/datagram/datagram_port.hpp"
#include "transports/datagram/envelope.hpp"
#include "transports/datagram/fragments.hpp"
#include "transports/flush_count.hpp"
#include "transports/transport.hpp"

namespace odeon::fabric::datagram {

/// What is known of one peer.
struct peer_state {
  endpoint_id id = 0;
  port::place place = 0;
  std::vector<std::byte> contact;
  /// Only the driver touches this, and it needs no lock.
  peer_id peer = any_peer;

  /// Made on first use.
  std::unique_ptr<repair> stream;
  reassembly fragments;
  /// Since when the stream has waited for an answer without any datagram coming.
  time_point silent_since{};
  /// How often a timer has sent again since then.
  std::uint32_t tries = 0;
  bool has_spoken = false;
  bool has_ended = false;
  bool is_listed = false;
  bool counts_as_flushed = true;
};

/// What the endpoint must hear of.
struct delivery {
  enum class kind : std::uint8_t { unreliable, packet, farewell, silence, nonsense };

  kind what = kind::unreliable;
  peer_state* from = nullptr;
  /// A packet is its tag, what remains of its message, and its payload.
  unreliable_message message;
};

/// Unreliable messages and repaired streams with many peers over one port. One thread at a time may
/// call it, but for `flushed`.
class datagram_router {
 public:
  static constexpr std::size_t packet_header_size = sizeof(tag) + sizeof(std::uint64_t);

  datagram_router(endpoint_id id, port& wire, const endpoint_options& options);

  /// The largest unreliable message that takes one datagram. Any thread.
  [[nodiscard]] std::size_t largest_whole() const noexcept { return body_size_ - sizeof(tag); }

  /// The peer, which never moves. Null, if the contact is no good.
  peer_state* meet(endpoint_id id, bytes contact);

  void send_unreliable(peer_state& to, tag label, bytes message);
  /// On the repaired stream. False while that has no room.
  [[nodiscard]] bool try_send(peer_state& to, const packet& piece);

  /// Appends what has come, and sends what is due. Returns whether anything moved.
  bool collect(std::vector<delivery>& arrived);

  /// Tells the peer, and ignores it from now on.
  void end(endpoint_id id);
  void end_all();
  /// Follows `end`.
  void forget(endpoint_id id);

  [[nodiscard]] bool is_flushed() const noexcept { return flushes_.is_flushed(); }
  [[nodiscard]] std::vector<silent_endpoint> silent_endpoints() const;
  /// When `collect` has work even if nothing comes.
  [[nodiscard]] time_point due() const noexcept { return due_; }

 private:
  void take(const envelope& wrapped, std::vector<delivery>& arrived);
  void take_stream(peer_state& from, bytes body, std::vector<delivery>& arrived);
  void serve_listed(std::vector<delivery>& arrived);
  repair& stream_of(peer_state& with);
  /// Sends what the stream has ready, and notes when it will have more. Returns whether it had any.
  bool pump(peer_state& to, time_point now);
  void list(peer_state& with, time_point due);
  void recount(peer_state& changed) noexcept;
  void end(peer_state& with);

  [[nodiscard]] std::span<std::byte> body() noexcept {
    return std::span{room_}.subspan(body_start_);
  }
  /// Sends the first `size` bytes of `body`.
  void send(const peer_state& to, content kind, std::size_t size);

  endpoint_id id_;
  port& port_;
  repair_factory make_repair_;
  duration patience_;
  /// It hears only those that it was told to `meet`.
  bool is_guarded_;
  std::size_t body_start_;
  std::size_t body_size_;
  std::vector<std::byte> room_;
  buffer_pool pool_;
  std::unordered_map<endpoint_id, peer_state> known_;
  /// Those whose streams have a timer, none of which is earlier than `due_`.
  std::vector<peer_state*> listed_;
  std::vector<peer_state*> serving_;
  time_point due_ = time_point::max();
  bool was_empty_ = false;
  std::vector<buffer> completed_;
  std::uint64_t fragmented_ = 0;
  flush_count flushes_;
};

}  // namespace odeon::fabric::datagram
