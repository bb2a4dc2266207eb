// What a rank says of itself, to `odeon status` and as metrics.

#include <unistd.h>

#include <array>
#include <climits>

#include "odeon/runtime/status.hpp"
#include "services/rank_services.hpp"

namespace odeon::detail {
namespace {

peer_status status_of(const peer_link& link) {
  peer_status own;
  own.peer = link.rank();
  own.bytes_sent = link.counts.bytes_sent();
  own.bytes_received = link.counts.bytes_received.load();
  own.queued_out = link.credit().outstanding();
  if (const external_peer* const external = external_of(link)) {
    own.role = external->terms().is_client ? "client" : "server";
    own.address = external->terms().address;
    own.transport = external->transport();
    own.queued_in = external->held_bytes();
  } else {
    own.role = "rank";
    own.transport = link.endpoint().transport_of(link.route());
    own.queued_in = link.flow.unreleased();
  }
  return own;
}

std::string name_of_host() {
  std::array<char, HOST_NAME_MAX + 1> name{};
  ::gethostname(name.data(), name.size() - 1);
  return name.data();
}

}  // namespace

rank_status rank_services::local_status() const {
  rank_status own;
  own.rank = host_->rank();
  own.host = is_simulated() ? "sim" : name_of_host();
  own.listens_at = serving_.listens_at();
  own.is_draining = serving_.is_draining();
  own.actors = host_->engine().system().registry().running();

  message_engine& net = host_->net();
  for (const peer_link* link : net.rank_links())
    if (!link->is_lost() && link->rank() != own.rank) own.peers.push_back(status_of(*link));
  for (const link_ref& link : net.externals().all()) {
    own.open_requests += external_of(*link)->open_requests();
    if (!link->is_lost()) own.peers.push_back(status_of(*link));
  }
  for (const channel& each : open_channels(*host_)) {
    const qos::channel_statistics counts = each.statistics();
    own.channels.push_back({each.peer(), each.attributes().type, counts.sent, counts.received,
                            counts.sender.resent, counts.unfinished_bytes});
  }

  const link_totals links = net.totals();
  own.totals = {.frames_sent = links.frames_sent,
                .frames_received = links.frames_received,
                .bytes_sent = links.bytes_sent,
                .bytes_received = links.bytes_received,
                .resends = count_resends(*host_),
                .clients_accepted = admitted_.load(),
                .clients_refused = refused_.load()};
  const client_counts none;
  const std::lock_guard guard{counts_lock_};
  const client_counts& clients = client_totals_ ? *client_totals_ : none;
  own.totals.messages_from_clients = clients.messages_in.load();
  own.totals.messages_to_clients = clients.messages_out.load();
  own.totals.request_nanoseconds = clients.request_nanoseconds.load();
  own.request_latencies.assign(clients.latencies.begin(), clients.latencies.end());
  return own;
}

}  // namespace odeon::detail
