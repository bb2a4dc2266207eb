// How an endpoint's peers come and go.

#include "endpoint/endpoint_state.hpp"
#include "transports/address.hpp"

namespace odeon::fabric {

result<peer_id> endpoint::add_peer(bytes address) {
  const auto other = address_view::parse(address);
  if (!other) return other.error();
  std::string tried;
  for (const auto& via : state_->transports.members) {
    if (const auto contact = other->contact(via->name())) {
      if (const auto peer = state_->peers.add(other->id(), *via, *contact)) {
        trust(*peer);
        return *peer;
      }
    }
    tried.append(tried.empty() ? "" : ", ").append(via->name());
  }
  return error{errc::unavailable, "add_peer: no transport reaches it (tried " + tried + ")"};
}

std::string_view endpoint::transport_of(peer_id peer) const {
  return state_->transport_of(peer).name();
}

peer_path endpoint::path_to(peer_id peer) const {
  transport& via = state_->transport_of(peer);
  return {via.is_reliable(), via.rdma() != nullptr && via.rdma()->withdraws_at_once(),
          via.datagrams() != nullptr ? via.datagrams()->largest_whole() : 0, via.shares_memory()};
}

result<std::string> endpoint::listen(std::string_view host_port) {
  const result<connection_manager*> manager = state_->connections_for("listen");
  if (!manager) return manager.error();
  return (*manager)->listen(host_port);
}

void endpoint::stop_listening() {
  if (const result<connection_manager*> manager = state_->connections_for("stop_listening"))
    (*manager)->stop_listening();
}

result<peer_id> endpoint::dial(std::string_view host_port) {
  const result<connection_manager*> manager = state_->connections_for("dial");
  if (!manager) return manager.error();
  return (*manager)->dial(host_port, *state_->sink);
}

std::string endpoint::origin_of(peer_id peer) const {
  if (!state_->knows(peer)) return {};
  const peer_record& record = state_->peers[peer];
  const connection_manager* const manager = record.via->connections();
  return manager != nullptr ? manager->origin_of(record.id) : std::string{};
}

result<> endpoint::check_same_user(peer_id peer) const {
  if (origin_of(peer).empty())
    return error{errc::invalid_argument, "check_same_user: it was neither dialled nor accepted"};
  const peer_record& record = state_->peers[peer];
  return record.via->connections()->check_same_user(record.id);
}

void endpoint::keep_alive(peer_id peer, tag label) {
  if (!state_->out.push_backlog(peer)) static_cast<void>(try_post(peer, label, {}));
}

bool endpoint::has_heard(peer_id peer) {
  if (!state_->knows(peer)) return false;
  const peer_record& record = state_->peers[peer];
  connection_manager* const manager = record.via->connections();
  return manager != nullptr && manager->has_heard(record.id);
}

std::vector<silent_peer> endpoint::silent_peers() {
  std::vector<silent_peer> all;
  for (const auto& via : state_->transports.members)
    for (const silent_endpoint& each : via->silent_endpoints())
      if (const std::optional<peer_id> peer = state_->peers.find(each.id))
        all.push_back({*peer, each.since, each.tries});
  return all;
}

void endpoint::trust(peer_id peer) {
  if (state_->knows(peer)) state_->peers[peer].is_trusted = true;
}

void endpoint::drop(peer_id peer, std::string_view why) {
  if (state_->knows(peer)) state_->drop(peer, errc::peer_lost, why);
}

void endpoint::forget(peer_id peer) {
  if (state_->knows(peer)) state_->forget(peer);
}

}  // namespace odeon::fabric
