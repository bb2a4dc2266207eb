#include "endpoint/endpoint_state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "base/failure.hpp"

namespace odeon::fabric {

endpoint::state::state(std::unique_ptr<sleeper> bed, transport_list opened, std::size_t max_message,
                       const endpoint_options& options)
    : driver{std::move(bed)},
      transports{std::move(opened)},
      out{peers, pool, *driver, max_message, options.max_backlog},
      parts{matches, pool, max_message},
      regions{std::make_shared<region_table>(transports, out, pool, options.guarded)},
      maps{transports.id, peers, *regions, !options.guarded},
      on_shortage_{options.on_shortage} {
  if (options.guarded) sink = &guard_;
  for (const auto& via : transports.members)
    if (via->shares_memory()) rings = via.get();
}

std::optional<peer_id> endpoint::state::introduce(transport& via, endpoint_id id, bytes contact) {
  return peers.add(id, via, contact);
}

peer_id endpoint::state::connect(transport& via, endpoint_id id, call direction) {
  const std::optional<peer_id> peer = peers.add(id, via, {});
  if (!peer) odeon::detail::panic("a transport has a route to each of its connections");
  if (direction == call::dialled) {
    peers[*peer].is_trusted = true;
  } else if (!matches.is_lost(*peer)) {
    matches.announce_accepted(*peer);
  }
  return *peer;
}

bool endpoint::state::foresee(peer_id from, tag label, std::uint64_t size) {
  return label == reserved_tag || survives(from, parts.check_size(size));
}

bool endpoint::state::deliver(peer_id from, const packet& piece) {
  if (matches.is_lost(from)) [[unlikely]]
    return false;
  return survives(
      from, piece.label == reserved_tag ? take_one_sided(from, piece) : parts.add(from, piece));
}

bool endpoint::state::offer(peer_id from, const packet& start) {
  if (matches.is_lost(from)) return false;
  if (start.label == reserved_tag) return server.begin_put(from, start);
  if (!parts.has_place_for(from, start)) return false;
  // If that loses the peer, `land` says so.
  survives(from, parts.add(from, start));
  return true;
}

bool endpoint::state::land(peer_id from, tag label, byte_source& source) {
  if (matches.is_lost(from)) return false;
  return survives(from,
                  label == reserved_tag ? server.land(from, source) : parts.land(from, source));
}

inline bool endpoint::state::survives(peer_id peer, const result<>& outcome) {
  if (!outcome) [[unlikely]]
    lose(peer, outcome.error().code(), outcome.error().what());
  return static_cast<bool>(outcome);
}

bool endpoint::state::deliver_unreliable(peer_id from, tag label, buffer&& message) {
  if (matches.is_lost(from)) return false;
  if (label != reserved_tag) matches.deliver(from, label, std::move(message));
  return true;
}

[[gnu::noinline]] result<> endpoint::state::take_one_sided(peer_id from, const packet& piece) {
  memory_header header;
  if (piece.remaining != piece.payload.size() || piece.payload.size() < sizeof header)
    return error{errc::malformed, "it sent part of a one-sided message"};
  std::memcpy(&header, piece.payload.data(), sizeof header);
  const bytes rest = piece.payload.subspan(sizeof header);
  return is_reply(header.kind) ? one_sided.handle(from, header, rest)
                               : server.handle(from, header, rest);
}

void endpoint::state::transferred(void* token, bool has_succeeded) {
  one_sided.transferred(token, has_succeeded);
  if (!retiring_.empty()) [[unlikely]]
    recycle_numbers();
}

[[gnu::noinline]] void endpoint::state::lose(peer_id peer, errc code, std::string_view why) {
  if (matches.is_lost(peer)) return;
  const error cause{code, std::string{why}};
  if (code == errc::unavailable && on_shortage_) on_shortage_(cause);
  fail(peer, cause);
  matches.announce_loss(peer, cause);
}

void endpoint::state::fail(peer_id peer, const error& cause) {
  out.close(peer, cause);
  parts.abandon(peer, cause);
  server.abandon(peer);
  one_sided.lose(peer, cause);
  regions->lose(peer);
  maps.lose(peer);
  matches.lose(peer, cause);
}

void endpoint::state::drop(peer_id peer, errc code, std::string_view why) {
  lose(peer, code, why);
  for (const auto& via : transports.members) via->drop(peers[peer].id);
}

void endpoint::state::forget(peer_id peer) {
  if (!matches.is_lost(peer)) fail(peer, {errc::peer_lost, "it was forgotten"});
  // Before the sender, since any thread that destroys a region posts to its holders.
  regions->forget(peer);
  out.forget(peer);
  maps.forget(peer);
  matches.forget(peer);
  const peer_record& record = peers[peer];
  for (const auto& via : transports.members) {
    via->drop(record.id);
    via->forget(record.id);
  }
  record.via->release(record.way);
  peers.remove(peer);
  retiring_.push_back(peer);
  recycle_numbers();
}

void endpoint::state::recycle_numbers() {
  // No completion may name a number that is free.
  one_sided.complete();
  std::erase_if(retiring_, [&](peer_id peer) {
    if (!one_sided.forget(peer)) return false;
    peers.recycle(peer);
    return true;
  });
}

transport& endpoint::state::transport_of(peer_id peer) {
  if (!knows(peer)) throw failure(errc::invalid_argument, "transport of", peer, "no such peer");
  return *peers[peer].via;
}

result<connection_manager*> endpoint::state::connections_for(std::string_view operation) {
  if (is_closed) return error{errc::shutdown, fmt::format("{}: the endpoint closed", operation)};
  for (const auto& via : transports.members)
    if (connection_manager* const manager = via->connections()) return manager;
  return error{
      errc::unavailable,
      fmt::format(
          "{}: it needs the transport tcp without tcp_by_address, or a sim without datagrams",
          operation)};
}

result<std::unique_ptr<region::state>> endpoint::state::add_region(
    std::span<std::byte> memory, std::unique_ptr<shared_pages::state> pages, peer_id only_for) {
  if (is_closed) return error{errc::shutdown, "register_memory: the endpoint closed"};
  auto added = std::make_unique<region::state>(regions, memory);
  const result<memory_key> key = regions->add(memory, std::move(pages), only_for);
  if (!key) return key.error();
  added->key = *key;
  return added;
}

result<> endpoint::state::start(operation& wanted) {
  if (is_closed) return failure(errc::shutdown, wanted.name(), wanted.peer, "the endpoint closed");
  if (peers.contains(wanted.peer) && !peers[wanted.peer].via->is_reliable()) [[unlikely]]
    return failure(errc::unavailable, wanted.name(), wanted.peer, "its datagrams have no repair");
  return one_sided.start(wanted);
}

bool endpoint::state::push_backlogs() {
  const bool moved = out.progress();
  if (const std::optional<peer_id> peer = out.take_overloaded()) [[unlikely]]
    drop(*peer, errc::overloaded, out.overload().what());
  return moved;
}

duration endpoint::state::arm() {
  duration safe = duration::max();
  for (const auto& via : transports.members) safe = std::min(safe, via->arm());
  const bool is_idle = safe > duration::zero() && !one_sided.has_completions() && out.is_stuck();
  return is_idle ? safe : duration::zero();
}

void endpoint::state::disarm() {
  const sleeper::transport_set readable = driver->take_readable();
  const auto& members = transports.members;
  for (std::size_t i = 0; i < members.size(); ++i) members[i]->disarm((readable >> i & 1) != 0);
}

}  // namespace odeon::fabric
