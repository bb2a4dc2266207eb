#include "odeon/fabric/endpoint.hpp"

#include <algorithm>

#include "address.hpp"
#include "assembler.hpp"
#include "failure.hpp"
#include "matcher.hpp"
#include "peer_table.hpp"
#include "sender.hpp"
#include "sleeper.hpp"
#include "transports.hpp"

namespace odeon::fabric {

/// An endpoint's parts, and the way from its transports to them.
class endpoint::state final : public packet_sink {
 public:
  explicit state(std::size_t max_message)
      : out{peers, pool, driver, max_message}, parts{matches, pool, max_message} {}

  std::optional<peer_id> introduce(transport& via, endpoint_id id, bytes contact) override {
    return peers.add(id, via, contact);
  }

  bool deliver(peer_id from, const packet& piece) override {
    if (matches.is_lost(from)) [[unlikely]]
      return false;
    const result<> added = parts.add(from, piece);
    if (!added) [[unlikely]]
      lose(from, added.error().code(), added.error().what());
    return static_cast<bool>(added);
  }

  void lose(peer_id peer, errc code, std::string_view why) override {
    if (matches.is_lost(peer)) return;
    const error cause{code, std::string{why}};
    out.close(peer, cause);
    parts.abandon(peer, cause);
    matches.lose(peer, cause);
  }

  buffer_pool pool;
  sleeper driver;
  transport_list transports;
  std::vector<std::byte> address;
  peer_table peers;
  sender out;
  matcher matches{pool};
  assembler parts;
};

result<std::unique_ptr<endpoint>> endpoint::open(const endpoint_options& options) {
  auto opened = std::make_unique<state>(options.max_message);
  auto transports = open_transports(options, opened->driver);
  if (!transports) return transports.error();
  opened->transports = std::move(*transports);
  const transport_list& list = opened->transports;
  if (!list.simulated) {
    if (auto ready = opened->driver.open(list.members); !ready) return ready.error();
  }
  opened->address = encode_address(list.id, list.members);
  return std::unique_ptr<endpoint>{new endpoint{std::move(opened)}};
}

endpoint::endpoint(std::unique_ptr<state> opened) : state_{std::move(opened)} {}

endpoint::~endpoint() {
  const error cause{errc::shutdown, "the endpoint closed"};
  state_->out.close_all(cause);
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
  if (!state_->peers.contains(peer))
    throw failure(errc::invalid_argument, "transport of", peer, "no such peer");
  return state_->peers[peer].via->name();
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

result<> endpoint::receive(peer_id peer, tag label, std::span<std::byte> into,
                           completion_queue& queue, void* context) {
  if (peer != any_peer && !state_->peers.contains(peer))
    return failure(errc::invalid_argument, "receive from", peer, "no such peer");
  return state_->matches.receive(label, {peer, into, &queue, context});
}

void endpoint::subscribe(tag label, completion_queue& queue, void* context) {
  state_->matches.subscribe(label, queue, context);
}

bool endpoint::progress() {
  state& self = *state_;
  bool moved = self.out.has_work() && self.out.progress();
  for (const auto& via : self.transports.members) moved |= via->poll(self);
  if (!moved) self.matches.prepare();
  return moved;
}

bool endpoint::flushed() const noexcept {
  // In this order, because packets move from a backlog to a transport.
  return state_->out.flushed() &&
         std::ranges::all_of(state_->transports.members, &transport::flushed);
}

void endpoint::wait(duration timeout) {
  state& self = *state_;
  if (self.transports.simulated) return;
  if (self.driver.enter()) {
    const auto& members = self.transports.members;
    duration safe = duration::max();
    for (const auto& via : members) safe = std::min(safe, via->arm());
    const bool idle = safe > duration::zero() && self.out.is_stuck();
    const sleeper::transport_set readable = idle ? self.driver.sleep(std::min(timeout, safe)) : 0;
    for (std::size_t i = 0; i < members.size(); ++i) members[i]->disarm((readable >> i & 1) != 0);
  }
  self.driver.leave();
}

void endpoint::wake() noexcept {
  state_->driver.wake();
}

buffer_pool& endpoint::buffers() noexcept {
  return state_->pool;
}

}  // namespace odeon::fabric
