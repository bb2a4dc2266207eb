#include "odeon/fabric/endpoint.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>

#include "address.hpp"
#include "assembler.hpp"
#include "datagram/fragments.hpp"
#include "failure.hpp"
#include "matcher.hpp"
#include "memory/initiator.hpp"
#include "memory/responder.hpp"
#include "ofi/interface.hpp"
#include "ofi/ofi_transport.hpp"
#include "peer_table.hpp"
#include "sender.hpp"
#include "sleeper.hpp"
#include "transports.hpp"

namespace odeon::fabric {

/// An endpoint's parts, and the way from its transports to them.
class endpoint::state final : public packet_sink {
 public:
  state(std::unique_ptr<sleeper> bed, transport_list opened, std::size_t max_message)
      : driver{std::move(bed)},
        transports{std::move(opened)},
        out{peers, pool, *driver, max_message},
        parts{matches, pool, max_message} {}

  std::optional<peer_id> introduce(transport& via, endpoint_id id, bytes contact) override {
    return peers.add(id, via, contact);
  }

  bool deliver(peer_id from, const packet& piece) override {
    if (matches.is_lost(from)) [[unlikely]]
      return false;
    const result<> added =
        piece.label == reserved_tag ? take_one_sided(from, piece) : parts.add(from, piece);
    if (!added) [[unlikely]]
      lose(from, added.error().code(), added.error().what());
    return static_cast<bool>(added);
  }

  bool deliver_loose(peer_id from, tag label, buffer&& message) override {
    if (matches.is_lost(from)) return false;
    if (label != reserved_tag) matches.deliver(from, label, std::move(message));
    return true;
  }

  void lose(peer_id peer, errc code, std::string_view why) override {
    if (matches.is_lost(peer)) return;
    const error cause{code, std::string{why}};
    out.close(peer, cause);
    parts.abandon(peer, cause);
    one_sided.lose(peer, cause);
    regions->lose(peer);
    maps.lose(peer);
    matches.lose(peer, cause);
  }

  void transferred(void* token, bool has_succeeded) override {
    one_sided.transferred(token, has_succeeded);
  }

  [[gnu::noinline]] result<> take_one_sided(peer_id from, const packet& piece) {
    memory_header header;
    if (piece.remaining != piece.payload.size() || piece.payload.size() < sizeof header)
      return error{errc::malformed, "it sent part of a one-sided message"};
    std::memcpy(&header, piece.payload.data(), sizeof header);
    const bytes rest = piece.payload.subspan(sizeof header);
    return is_reply(header.kind) ? one_sided.handle(from, header, rest)
                                 : server.handle(from, header, rest);
  }

  result<std::unique_ptr<region::state>> add_region(std::span<std::byte> memory,
                                                    std::unique_ptr<shared_pages::state> pages) {
    if (is_closed) return error{errc::shutdown, "register_memory: the endpoint closed"};
    auto added = std::make_unique<region::state>(regions, memory);
    const result<memory_key> key = regions->add(memory, std::move(pages));
    if (!key) return key.error();
    added->key = *key;
    return added;
  }

  result<> start(operation& wanted) {
    if (is_closed)
      return failure(errc::shutdown, wanted.name(), wanted.peer, "the endpoint closed");
    if (peers.contains(wanted.peer) && !peers[wanted.peer].via->is_reliable()) [[unlikely]]
      return failure(errc::unavailable, wanted.name(), wanted.peer, "its datagrams have no repair");
    return one_sided.start(wanted);
  }

  transport& transport_of(peer_id peer) {
    if (is_closed || !peers.contains(peer))
      throw failure(errc::invalid_argument, "transport of", peer, "no such peer");
    return *peers[peer].via;
  }

  bool is_closed = false;
  buffer_pool pool;
  std::unique_ptr<sleeper> driver;
  transport_list transports;
  std::vector<std::byte> address;
  peer_table peers;
  sender out;
  matcher matches{pool};
  assembler parts;
  std::shared_ptr<region_table> regions = std::make_shared<region_table>(transports, out, pool);
  map_cache maps{transports.id, peers, *regions};
  responder server{*regions, peers, out, pool};
  initiator one_sided{peers, maps, out, pool, *driver, transports.max_payload};
};

result<std::unique_ptr<endpoint>> endpoint::open(const endpoint_options& options) {
  auto driver = std::make_unique<sleeper>();
  auto transports = open_transports(options, *driver);
  if (!transports) return transports.error();
  std::size_t max_message = options.max_message;
  if (!std::ranges::all_of(transports->members, &transport::is_reliable))
    max_message = std::min(max_message, datagram::largest_loose_message);
  auto opened = std::make_unique<state>(std::move(driver), std::move(*transports), max_message);
  const transport_list& list = opened->transports;
  if (!list.simulated) {
    if (auto ready = opened->driver->open(list.members); !ready) return ready.error();
  }
  opened->address = encode_address(list.id, list.members);
  return std::unique_ptr<endpoint>{new endpoint{std::move(opened)}};
}

endpoint::endpoint(std::unique_ptr<state> opened) : state_{std::move(opened)} {}

endpoint::~endpoint() {
  close();
}

void endpoint::close() {
  if (std::exchange(state_->is_closed, true)) return;
  const error cause{errc::shutdown, "the endpoint closed"};
  state_->regions->close([&] {
    state_->out.close_all(cause);
    state_->driver->forget_transports();
    state_->transports.members.clear();
  });
  state_->one_sided.close(cause);
  state_->parts.abandon_all(cause);
  state_->matches.fail_all(cause);
}

bytes endpoint::address() const noexcept {
  return state_->address;
}

result<peer_id> endpoint::add_peer(bytes address) {
  const auto other = address_view::parse(address);
  if (!other) return other.error();
  std::string tried;
  for (const auto& via : state_->transports.members) {
    if (const auto contact = other->contact(via->name())) {
      if (const auto peer = state_->peers.add(other->id(), *via, *contact)) return *peer;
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
          via.datagrams() != nullptr ? via.datagrams()->largest_whole() : 0};
}

std::string endpoint::interface() const {
  for (const auto& via : state_->transports.members)
    if (via->name().starts_with(ofi::name_prefix)) return ofi::interface_of(via->contact());
  return {};
}

void endpoint::drop(peer_id peer, std::string_view why) {
  if (state_->is_closed || !state_->peers.contains(peer)) return;
  state_->lose(peer, errc::peer_lost, why);
  state_->peers[peer].via->drop(state_->peers[peer].id);
}

result<> endpoint::send(peer_id peer, tag label, bytes message, completion_queue& queue,
                        void* context) {
  if (!state_->out.try_send(peer, label, message))
    return state_->out.submit(peer, {label, message, message.size(), {}, &queue, context});
  queue.emplace(event::sent, peer, label, message.size(), context);
  return {};
}

result<> endpoint::post(peer_id peer, tag label, bytes message) {
  if (state_->out.try_post(peer, label, message)) [[likely]]
    return {};
  return state_->out.submit(peer, {label, message, message.size(), {}, nullptr, nullptr});
}

result<> endpoint::post(peer_id peer, tag label, buffer&& message) {
  buffer owned = std::move(message);
  const bytes contents = owned.view();
  if (state_->out.try_post(peer, label, contents)) [[likely]]
    return {};
  return state_->out.submit(peer,
                            {label, contents, contents.size(), std::move(owned), nullptr, nullptr});
}

bool endpoint::try_post(peer_id peer, tag label, bytes message) {
  return state_->out.try_post(peer, label, message);
}

bool endpoint::has_backlog(peer_id peer) {
  return state_->out.has_backlog(peer);
}

result<> endpoint::post_loose(peer_id peer, tag label, bytes message) {
  const bool is_known = !state_->is_closed && state_->peers.contains(peer);
  loose_carrier* const carrier = is_known ? state_->peers[peer].via->datagrams() : nullptr;
  if (carrier == nullptr || label == reserved_tag) return post(peer, label, message);
  if (message.size() > datagram::largest_loose_message)
    return failure(errc::too_large, "post to", peer,
                   fmt::format("{} bytes are above the limit of {}", message.size(),
                               datagram::largest_loose_message));
  carrier->send_loose(state_->peers[peer].id, state_->peers[peer].way, label, message);
  return {};
}

void endpoint::cancel(tag label) {
  state_->matches.cancel(label);
}

result<> endpoint::receive(peer_id peer, tag label, std::span<std::byte> into,
                           completion_queue& queue, void* context) {
  if (peer != any_peer && !state_->peers.contains(peer))
    return failure(errc::invalid_argument, "receive from", peer, "no such peer");
  if (state_->is_closed)
    return failure(errc::shutdown, "receive from", peer, "the endpoint closed");
  return state_->matches.receive(label, {peer, into, &queue, context});
}

void endpoint::subscribe(tag label, completion_queue& queue, void* context) {
  state_->matches.subscribe(label, queue, context);
}

result<region> endpoint::register_memory(std::span<std::byte> memory) {
  auto added = state_->add_region(memory, nullptr);
  if (!added) return added.error();
  return region{std::move(*added)};
}

result<region> endpoint::register_memory(shared_pages pages) {
  if (!pages.state_) return error{errc::invalid_argument, "register_memory: the pages were moved"};
  const std::span<std::byte> memory = pages.memory();
  auto added = state_->add_region(memory, std::move(pages.state_));
  if (!added) return added.error();
  return region{std::move(*added)};
}

std::span<std::byte> endpoint::mapped(peer_id peer, const memory_key& key) noexcept {
  return state_->is_closed ? std::span<std::byte>{} : state_->maps.find(peer, key);
}

result<> endpoint::put(peer_id peer, const memory_key& key, std::uint64_t offset,
                       const std::byte* local, const pattern& shape, completion_queue& queue,
                       void* context, bool report_sent) {
  operation wanted{event::put, peer,    key,         offset,
                   &queue,     context, report_sent, const_cast<std::byte*>(local),
                   shape};
  return state_->start(wanted);
}

result<> endpoint::get(peer_id peer, const memory_key& key, std::uint64_t offset, std::byte* local,
                       const pattern& shape, completion_queue& queue, void* context) {
  operation wanted{event::got, peer, key, offset, &queue, context, false, local, shape};
  return state_->start(wanted);
}

result<> endpoint::update(peer_id peer, const memory_key& key, std::uint64_t offset,
                          const atomic_step& step, std::uint64_t& before, completion_queue& queue,
                          void* context) {
  operation wanted{event::updated, peer, key, offset, &queue, context};
  wanted.step = step;
  wanted.before = &before;
  return state_->start(wanted);
}

bool endpoint::progress() {
  state& self = *state_;
  bool moved = self.out.has_work() && self.out.progress();
  for (const auto& via : self.transports.members) moved |= via->poll(self);
  if (self.one_sided.has_completions()) {
    self.one_sided.complete();
    return true;
  }
  if (!moved) self.matches.prepare();
  return moved;
}

bool endpoint::flushed() const noexcept {
  // In this order, because packets move from an operation to a backlog to a transport.
  return state_->one_sided.flushed() && state_->out.flushed() &&
         std::ranges::all_of(state_->transports.members, &transport::flushed);
}

void endpoint::wait(duration timeout) {
  state& self = *state_;
  if (self.transports.simulated) return;
  if (self.driver->enter()) {
    const auto& members = self.transports.members;
    duration safe = duration::max();
    for (const auto& via : members) safe = std::min(safe, via->arm());
    const bool idle =
        safe > duration::zero() && !self.one_sided.has_completions() && self.out.is_stuck();
    const sleeper::transport_set readable = idle ? self.driver->sleep(std::min(timeout, safe)) : 0;
    for (std::size_t i = 0; i < members.size(); ++i) members[i]->disarm((readable >> i & 1) != 0);
  }
  self.driver->leave();
}

void endpoint::wake() noexcept {
  state_->driver->wake();
}

buffer_pool& endpoint::buffers() noexcept {
  return state_->pool;
}

}  // namespace odeon::fabric
