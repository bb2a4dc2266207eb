#include "transports/datagram/datagram_router.hpp"

#include <algorithm>
#include <cstring>

namespace odeon::fabric::datagram {
namespace {

/// Answers go out after this many, so that the sender's window keeps turning.
constexpr int datagrams_in_a_turn = 32;
/// Nothing answers a farewell. At 30% loss, all of these go missing once in 15,000 times.
constexpr int farewell_copies = 8;

}  // namespace

datagram_router::datagram_router(endpoint_id id, port& wire, const endpoint_options& options)
    : id_{id},
      port_{wire},
      make_repair_{options.repair},
      patience_{options.patience},
      is_guarded_{options.guarded},
      body_start_{envelope::header_size + wire.contact().size()},
      body_size_{wire.largest() - body_start_},
      room_(wire.largest()) {}

peer_state* datagram_router::meet(endpoint_id id, bytes contact) {
  if (const auto known = known_.find(id); known != known_.end()) return &known->second;
  if (!port_.reaches(id, contact)) return nullptr;
  const std::optional<port::place> place = port_.resolve(id, contact);
  if (!place) return nullptr;
  peer_state& met = known_[id];
  met.id = id;
  met.place = *place;
  met.contact.assign(contact.begin(), contact.end());
  return &met;
}

void datagram_router::send(const peer_state& to, content kind, std::size_t size) {
  const envelope wrapped{id_, kind, to.has_spoken ? bytes{} : port_.contact(), body().first(size)};
  port_.send(to.place, wrapped.seal(room_, body_start_, to.id));
}

void datagram_router::send_unreliable(peer_state& to, tag label, bytes message) {
  if (to.has_ended) return;
  if (message.size() <= largest_whole()) {
    std::memcpy(body().data(), &label, sizeof label);
    std::ranges::copy(message, body().begin() + sizeof label);
    return send(to, content::whole, sizeof label + message.size());
  }
  const std::size_t room = body_size_ - sizeof(fragment_header);
  fragment_header header{label, fragmented_++, static_cast<std::uint32_t>(message.size()), 0,
                         static_cast<std::uint16_t>((message.size() + room - 1) / room)};
  for (; header.index < header.count; ++header.index) {
    const bytes part = message.first(std::min(header.part_size(), message.size()));
    message = message.subspan(part.size());
    std::memcpy(body().data(), &header, sizeof header);
    std::ranges::copy(part, body().begin() + sizeof header);
    send(to, content::fragment, sizeof header + part.size());
  }
}

repair& datagram_router::stream_of(peer_state& with) {
  if (!with.stream) with.stream = make_repair_(body_size_, pool_);
  return *with.stream;
}

bool datagram_router::try_send(peer_state& to, const packet& piece) {
  if (to.has_ended || !stream_of(to).has_room()) return false;
  buffer message = pool_.take(packet_header_size + piece.payload.size());
  std::memcpy(message.data(), &piece.label, sizeof piece.label);
  std::memcpy(message.data() + sizeof piece.label, &piece.remaining, sizeof piece.remaining);
  std::ranges::copy(piece.payload, message.data() + packet_header_size);
  const time_point now = port_.time().now();
  if (to.stream->is_flushed()) {
    to.silent_since = now;
    to.tries = 0;
  }
  to.stream->send(std::move(message));
  pump(to, now);
  return true;
}

bool datagram_router::pump(peer_state& to, time_point now) {
  bool has_sent = false;
  while (const std::size_t size = to.stream->write(body(), now)) {
    send(to, content::stream, size);
    has_sent = true;
  }
  recount(to);
  list(to, to.stream->due());
  return has_sent;
}

std::vector<silent_endpoint> datagram_router::silent_endpoints() const {
  std::vector<silent_endpoint> all;
  for (const peer_state* each : listed_)
    if (!each->counts_as_flushed && each->tries >= silent_endpoint::least_tries)
      all.push_back({each->id, each->silent_since, each->tries});
  return all;
}

void datagram_router::list(peer_state& with, time_point due) {
  if (due == time_point::max()) return;
  if (!std::exchange(with.is_listed, true)) listed_.push_back(&with);
  if (due < due_) port_.set_alarm(due_ = due);
}

bool datagram_router::collect(std::vector<delivery>& arrived) {
  // A datagram that was waited for is mostly alone, and a look for the next is a system call.
  const int most = was_empty_ ? 1 : datagrams_in_a_turn;
  int taken = 0;
  for (; taken < most; ++taken) {
    const std::optional<bytes> datagram = port_.receive();
    if (!datagram) break;
    if (const std::optional<envelope> wrapped = envelope::open(*datagram, id_))
      take(*wrapped, arrived);
  }
  was_empty_ = taken == 0;
  serve_listed(arrived);
  return taken != 0 || !arrived.empty();
}

void datagram_router::take(const envelope& wrapped, std::vector<delivery>& arrived) {
  if (is_guarded_ && !known_.contains(wrapped.from)) return;
  peer_state* const from = meet(wrapped.from, wrapped.contact);
  if (from == nullptr || from->has_ended) return;
  from->has_spoken = true;
  if (wrapped.kind == content::whole && wrapped.body.size() >= sizeof(tag)) {
    unreliable_message message{0, pool_.copy(wrapped.body.subspan(sizeof(tag)))};
    std::memcpy(&message.label, wrapped.body.data(), sizeof(tag));
    arrived.push_back({delivery::kind::unreliable, from, std::move(message)});
  } else if (wrapped.kind == content::fragment) {
    if (std::optional<unreliable_message> whole = from->fragments.add(wrapped.body, pool_))
      arrived.push_back({delivery::kind::unreliable, from, std::move(*whole)});
  } else if (wrapped.kind == content::stream && make_repair_ != nullptr) {
    take_stream(*from, wrapped.body, arrived);
  } else if (wrapped.kind == content::farewell) {
    arrived.push_back({delivery::kind::farewell, from, {}});
  }
}

void datagram_router::take_stream(peer_state& from, bytes body, std::vector<delivery>& arrived) {
  from.silent_since = port_.time().now();
  from.tries = 0;
  const bool makes_sense = stream_of(from).read(body, from.silent_since, completed_);
  for (buffer& each : completed_) {
    const bool is_packet = each.size() >= packet_header_size;
    arrived.push_back({is_packet ? delivery::kind::packet : delivery::kind::nonsense,
                       &from,
                       {0, std::move(each)}});
  }
  completed_.clear();
  if (!makes_sense) arrived.push_back({delivery::kind::nonsense, &from, {}});
  list(from, from.silent_since);
}

void datagram_router::serve_listed(std::vector<delivery>& arrived) {
  if (listed_.empty()) return;
  const time_point now = port_.time().now();
  if (now < due_) return;
  port_.set_alarm(due_ = time_point::max());
  serving_.swap(listed_);
  for (peer_state* each : serving_) {
    each->is_listed = false;
    if (each->has_ended) continue;
    if (pump(*each, now)) ++each->tries;
    if (!each->stream->is_flushed() && now - each->silent_since > patience_)
      arrived.push_back({delivery::kind::silence, each, {}});
  }
  serving_.clear();
}

void datagram_router::end(endpoint_id id) {
  if (const auto known = known_.find(id); known != known_.end()) end(known->second);
}

void datagram_router::forget(endpoint_id id) {
  const auto gone = known_.extract(id);
  if (!gone) return;
  std::erase(listed_, &gone.mapped());
  port_.forget(gone.mapped().place);
}

void datagram_router::end_all() {
  for (auto& [id, each] : known_) end(each);
}

void datagram_router::end(peer_state& with) {
  if (std::exchange(with.has_ended, true)) return;
  for (int copy = 0; copy < farewell_copies; ++copy) send(with, content::farewell, 0);
  with.stream.reset();
  with.fragments = {};
  recount(with);
}

void datagram_router::recount(peer_state& changed) noexcept {
  flushes_.update(changed.counts_as_flushed, !changed.stream || changed.stream->is_flushed());
}

}  // namespace odeon::fabric::datagram
