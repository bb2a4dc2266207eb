#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "odeon/actors/message.hpp"

namespace odeon {

/// One link of a rank.
struct peer_status {
  int peer = 0;
  std::string role;  ///< `rank`, `client` or `server`.
  std::string address;
  std::string transport;
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
  std::uint64_t queued_out = 0;  ///< Bytes that the peer has not finished with.
  std::uint64_t queued_in = 0;   ///< Its bytes that this rank has not finished with.

  friend auto inspect(auto& f, peer_status& x) {
    return f(x.peer, x.role, x.address, x.transport, x.bytes_sent, x.bytes_received, x.queued_out,
             x.queued_in);
  }
};
ODEON_DETAIL_NAME_MESSAGE(peer_status, "odeon.peer_status")

/// One open channel of the program's.
struct channel_status {
  int peer = 0;
  std::string type;
  std::uint64_t sent = 0;
  std::uint64_t received = 0;
  std::uint64_t resent = 0;
  std::uint64_t queued_bytes = 0;

  friend auto inspect(auto& f, channel_status& x) {
    return f(x.peer, x.type, x.sent, x.received, x.resent, x.queued_bytes);
  }
};
ODEON_DETAIL_NAME_MESSAGE(channel_status, "odeon.channel_status")

/// A rank's counts since it started, with those of links that have ended.
struct rank_totals {
  std::uint64_t frames_sent = 0;
  std::uint64_t frames_received = 0;
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
  std::uint64_t resends = 0;  ///< On channels.
  std::uint64_t clients_accepted = 0;
  std::uint64_t clients_refused = 0;
  std::uint64_t messages_from_clients = 0;
  std::uint64_t messages_to_clients = 0;
  /// From the arrival of each request of a client to its answer.
  std::uint64_t request_nanoseconds = 0;
};
ODEON_DETAIL_NAME_MESSAGE(rank_totals, "odeon.rank_totals")

struct rank_status {
  int rank = 0;
  std::string host;
  std::string listens_at;  ///< Empty if it does not.
  bool is_draining = false;
  std::uint64_t actors = 0;
  std::uint64_t open_requests = 0;  ///< Of its clients.
  std::vector<peer_status> peers;
  std::vector<channel_status> channels;
  rank_totals totals;
  /// Entry `i` counts the answered requests that took up to 2^`i` µs and fit no earlier one. The
  /// last counts all the rest.
  std::vector<std::uint64_t> request_latencies;

  friend auto inspect(auto& f, rank_status& x) {
    return f(x.rank, x.host, x.listens_at, x.is_draining, x.actors, x.open_requests, x.peers,
             x.channels, x.totals, x.request_latencies);
  }
};
ODEON_DETAIL_NAME_MESSAGE(rank_status, "odeon.rank_status")

struct published_status {
  std::string name;
  int rank = 0;

  friend auto inspect(auto& f, published_status& x) { return f(x.name, x.rank); }
};
ODEON_DETAIL_NAME_MESSAGE(published_status, "odeon.published_status")

/// What `server::status` gives.
struct job_status {
  std::vector<rank_status> ranks;  ///< Those that answered within two seconds.
  std::vector<int> lost;
  std::vector<int> silent;  ///< The rest.
  std::vector<published_status> published;

  friend auto inspect(auto& f, job_status& x) { return f(x.ranks, x.lost, x.silent, x.published); }
};
ODEON_DETAIL_NAME_MESSAGE(job_status, "odeon.job_status")

}  // namespace odeon
