#include "odeon/fabric/endpoint.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "base/failure.hpp"
#include "endpoint/endpoint_state.hpp"
#include "odeon/fabric/detail/base/descriptors.hpp"
#include "transports/address.hpp"
#include "transports/datagram/fragments.hpp"
#include "transports/mesh/mesh_transport.hpp"
#include "transports/ofi/interface.hpp"
#include "transports/ofi/ofi_transport.hpp"

namespace odeon::fabric {

result<std::unique_ptr<endpoint>> endpoint::open(const endpoint_options& options) {
  if (auto filled = odeon::detail::fill_standard_descriptors(); !filled) return filled.error();
  auto driver = std::make_unique<sleeper>();
  auto transports = open_transports(options, *driver);
  if (!transports) return transports.error();
  std::size_t max_message = options.max_message;
  if (!std::ranges::all_of(transports->members, &transport::is_reliable))
    max_message = std::min(max_message, datagram::largest_unreliable_message);
  auto opened =
      std::make_unique<state>(std::move(driver), std::move(*transports), max_message, options);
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
    state_->rings = nullptr;
    state_->transports.members.clear();
  });
  state_->one_sided.close(cause);
  state_->parts.abandon_all(cause);
  state_->matches.fail_all(cause);
}

bytes endpoint::address() const noexcept {
  return state_->address;
}

std::string endpoint::interface() const {
  for (const auto& via : state_->transports.members) {
    if (via->name().starts_with(ofi::name_prefix)) return ofi::interface_of(via->contact());
    if (via->name() == "tcp" && !via->contact().empty()) return mesh::interface_of(via->contact());
  }
  return {};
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
  unreliable_carrier* const carrier = is_known ? state_->peers[peer].via->datagrams() : nullptr;
  if (carrier == nullptr || label == reserved_tag) return post(peer, label, message);
  if (message.size() > datagram::largest_unreliable_message)
    return failure(errc::too_large, "post to", peer,
                   fmt::format("{} bytes are above the limit of {}", message.size(),
                               datagram::largest_unreliable_message));
  carrier->send_unreliable(state_->peers[peer].id, state_->peers[peer].way, label, message);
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

bool detail::endpoint_access::take_short(endpoint& at, tag label, short_message& into,
                                         unsigned looks) {
  return at.state_->may_bypass_matcher() && at.state_->rings->take_short(label, into, looks);
}

bool detail::endpoint_access::read_next(endpoint& at, peer_id from, tag label,
                                        in_place_reader& reader, unsigned looks) {
  return at.state_->may_bypass_matcher() && at.state_->rings->read_next(from, label, reader, looks);
}

void detail::endpoint_access::read_in_place(endpoint& at, tag label, in_place_reader& reader) {
  at.state_->matches.read_in_place(label, reader);
}

std::size_t detail::endpoint_access::packet_size(endpoint& at, peer_id peer) {
  return at.state_->peers[peer].via->max_payload();
}

std::size_t detail::endpoint_access::ring_size(endpoint& at, peer_id peer) {
  return at.state_->peers[peer].via->ring_size();
}

injector& detail::endpoint_access::injector_to(endpoint& at, peer_id peer) {
  return at.state_->out.outbox_of(peer);
}

result<region> endpoint::register_memory(std::span<std::byte> memory) {
  auto added = state_->add_region(memory, nullptr);
  if (!added) return added.error();
  return region{std::move(*added)};
}

result<region> endpoint::register_memory(std::span<std::byte> memory, peer_id only_for) {
  if (!state_->peers.contains(only_for))
    return failure(errc::invalid_argument, "register_memory for", only_for, "no such peer");
  auto added = state_->add_region(memory, nullptr, only_for);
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

result<region> endpoint::register_source(bytes memory) {
  if (state_->is_closed) return error{errc::shutdown, "register_source: the endpoint closed"};
  auto added = std::make_unique<region::state>(state_->regions, std::span<std::byte>{});
  const result<std::uint64_t> id = state_->regions->add_source(memory);
  if (!id) return id.error();
  added->key.id = *id;
  return region{std::move(added)};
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
  bool moved = self.out.has_work() && self.push_backlogs();
  for (const auto& via : self.transports.members) moved |= via->poll(*self.sink);
  if (self.one_sided.has_completions()) {
    self.one_sided.complete();
    return true;
  }
  return moved;
}

bool endpoint::is_flushed() const noexcept {
  // In this order, because packets move from an operation to a backlog to a transport.
  return state_->one_sided.is_flushed() && state_->out.is_flushed() &&
         std::ranges::all_of(state_->transports.members, &transport::is_flushed);
}

void endpoint::wait(duration timeout) {
  state& self = *state_;
  if (self.transports.simulated) return;
  if (self.driver->enter()) {
    if (const duration safe = self.arm(); safe > duration::zero())
      self.driver->sleep(std::min(timeout, safe));
    self.disarm();
  }
  self.driver->leave();
}

void endpoint::wait(duration timeout, std::span<endpoint* const> others) {
  const auto for_all = [&](auto visit) {
    visit(*state_);
    for (endpoint* each : others)
      if (each != this) visit(*each->state_);
  };
  std::vector<sleeper*>& beds = state_->beds;
  beds.clear();
  bool may_sleep = true;
  for_all([&](state& each) {
    beds.push_back(each.driver.get());
    may_sleep &= !each.transports.simulated;
  });
  if (!may_sleep) return;
  for (sleeper* each : beds) may_sleep &= each->enter();
  if (may_sleep) {
    duration safe = duration::max();
    for_all([&](state& each) { safe = std::min(safe, each.arm()); });
    if (safe > duration::zero()) state_->driver->sleep(std::min(timeout, safe), beds);
    for_all([](state& each) { each.disarm(); });
  }
  for (sleeper* each : beds) each->leave();
}

void endpoint::wake() noexcept {
  state_->driver->wake();
}

buffer_pool& endpoint::buffers() noexcept {
  return state_->pool;
}

}  // namespace odeon::fabric
