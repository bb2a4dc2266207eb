#include "ofi/exchange.hpp"

#include <algorithm>
#include <cstring>

namespace odeon::fabric::ofi {
namespace {

using namespace std::chrono_literals;

/// So that a few peers that have stopped reading do not hold every slot.
constexpr std::uint32_t slots_per_session = port::send_slots / 4;
constexpr std::uint32_t transfers_per_session = port::bare_slots / 4;
/// A transfer that needs a copy starts only below this, so that it holds up no message.
constexpr std::uint32_t copies_per_session = slots_per_session / 2;
/// How long to sleep when nothing will signal the end of a wait.
constexpr duration nap = 500us;
/// After a failed send, the peer's last frames may still be in the socket.
constexpr duration last_words = 100ms;

}  // namespace

session* exchange::meet(endpoint_id id, bytes name) {
  if (const auto known = sessions_.find(id); known != sessions_.end()) return &known->second;
  if (!port_.is_compatible(name)) return nullptr;
  const std::optional<fi_addr_t> address = port_.resolve(name);
  if (!address) return nullptr;
  session& met = sessions_[id];
  met.id = id;
  met.address = *address;
  return &met;
}

bool exchange::try_send(session& to, const packet& piece) {
  if (to.has_ended || to.ends_at) return false;
  if (!to.has_greeted) to.has_greeted = send(to, frame_kind::hello, {to.id, 0, port_.name()});
  if (!to.has_greeted) return false;
  const auto attempt = [&] {
    return !to.ends_at && to.slots_in_use < slots_per_session && send(to, frame_kind::data, piece);
  };
  if (to.unconfirmed() + session::load_of(piece.payload) > session::window) return false;
  if (attempt()) return true;
  // The driver may be busy or asleep, so free the slots ourselves. What else we reap no longer
  // shows on the descriptor.
  if (!reap()) return false;
  driver_.nudge();
  return attempt();
}

bool exchange::send(session& to, frame_kind kind, const packet& piece) {
  const frame_header header{id_, to.sent, to.received, piece.label, piece.remaining, kind};
  const port::outcome outcome =
      port_.send(to.address, std::as_bytes(std::span{&header, 1}), piece.payload, to);
  set_refused(to, outcome == port::outcome::busy);
  to.is_starved |= outcome == port::outcome::starved;
  if (outcome == port::outcome::failed || to.is_starved) mark_broken(to);
  if (outcome != port::outcome::injected && outcome != port::outcome::posted) return false;
  if (outcome == port::outcome::posted) ++to.slots_in_use;
  if (kind != frame_kind::receipt) to.sent += session::load_of(piece.payload);
  to.reported = to.received;
  to.is_connected = true;
  recount(to);
  return true;
}

std::size_t exchange::start(endpoint_id id, const transfer& wanted) {
  const auto known = sessions_.find(id);
  if (known == sessions_.end()) return 0;
  session& to = known->second;
  if (to.has_ended || to.ends_at || to.transfers == transfers_per_session) return 0;
  const slot* const started =
      port_.start(to.address, wanted, to.transfers < copies_per_session, to);
  if (started == nullptr) return 0;
  ++to.transfers;
  return started->part.local.size();
}

bool exchange::reap() {
  const std::span<slot* const> completed = port_.reap();
  for (slot* done : completed) {
    if (done->is_receive || done->part.token != nullptr) {
      received_.push_back(done);
      has_unseen_receives_ = true;
      continue;
    }
    session& to = *done->owner;
    --to.slots_in_use;
    if (done->has_failed) mark_broken(to);
    recount(to);
    port_.release(*done);
  }
  return !completed.empty();
}

bool exchange::collect(std::vector<arrival>& arrivals) {
  bool moved = reap();
  if (std::exchange(has_unseen_receives_, false)) {
    // Completions may come in any order, but each peer's frames took the receives in theirs.
    // A transfer keeps its place among them, which shows whether its region was recalled before.
    std::ranges::sort(received_, {},
                      [](const slot* each) { return std::pair{each->serial, each->is_receive}; });
    std::size_t waiting = 0;
    for (slot* frame : received_)
      if (!sort(*frame, arrivals)) received_[waiting++] = frame;
    received_.resize(waiting);
    moved = true;
  }
  if (!chores_.empty()) moved |= handle_chores(arrivals);
  return moved;
}

bool exchange::sort(slot& frame, std::vector<arrival>& arrivals) {
  if (!frame.is_receive) {
    --frame.owner->transfers;
    if (frame.has_failed) mark_broken(*frame.owner);
    arrivals.push_back({arrival::kind::transferred, frame.owner, {}, &frame});
    return true;
  }
  const auto drop = [&] {
    port_.release(frame);
    return true;
  };
  // If it was a peer's frame, that shows as a gap in the peer's stream.
  if (frame.has_failed || frame.size < sizeof(frame_header)) return drop();
  frame_header header;
  std::memcpy(&header, frame.data, sizeof header);
  const bytes payload = bytes{frame.data, frame.size}.subspan(sizeof header);

  const bool is_hello = header.kind == frame_kind::hello;
  // It was meant for an earlier endpoint that had our name.
  if (is_hello && header.label != id_) return drop();
  const auto known = sessions_.find(header.from);
  session* from = known != sessions_.end() ? &known->second : nullptr;
  if (from == nullptr && is_hello) from = meet(header.from, payload);
  if (from == nullptr) return !is_hello && port_.has_earlier_receive(frame) ? false : drop();

  from->is_connected = true;
  from->confirm(header.received);
  recount(*from);
  if (from->has_ended || header.kind == frame_kind::receipt) return drop();

  const bool is_next = header.position == from->received;
  if (!is_next && port_.has_earlier_receive(frame)) return false;
  from->received += session::load_of(payload);
  if (from->ends_at) from->ends_at = real_clock{}.now() + last_words;

  auto what = arrival::kind::broken;
  if (is_next && is_hello) what = arrival::kind::hello;
  if (is_next && header.kind == frame_kind::data) what = arrival::kind::packet;
  if (is_next && header.kind == frame_kind::farewell) what = arrival::kind::farewell;
  arrivals.push_back({what, from, {header.label, header.remaining, payload}, &frame});
  return true;
}

void exchange::release(std::span<const arrival> arrivals) {
  for (const arrival& each : arrivals) {
    if (each.holder != nullptr) port_.release(*each.holder);
    // At once, since our caller may never poll again and the peer's `flushed` waits for this.
    session& from = *each.from;
    if (from.owes_receipt() && !send(from, frame_kind::receipt, {})) add_chore(from);
  }
}

bool exchange::handle_chores(std::vector<arrival>& arrivals) {
  const std::size_t before = arrivals.size();
  for (session* with : std::exchange(chores_, {})) {
    if (with->has_ended) continue;
    if (!with->ends_at) {
      if (with->owes_receipt() && !send(*with, frame_kind::receipt, {})) add_chore(*with);
    } else if (real_clock{}.now() < *with->ends_at) {
      add_chore(*with);
    } else {
      arrivals.push_back(
          {with->is_starved ? arrival::kind::starved : arrival::kind::broken, with, {}, nullptr});
    }
  }
  return arrivals.size() != before;
}

void exchange::end(session& with) {
  if (std::exchange(with.has_ended, true)) return;
  if (!with.has_said_farewell && (!with.ends_at || with.is_starved))
    send(with, frame_kind::farewell, {});
  with.has_said_farewell = true;
  set_refused(with, false);
  recount(with);
}

bool exchange::say_farewell() {
  bool has_arrived = true;
  for (auto& [id, with] : sessions_) {
    if (with.has_ended || with.ends_at || !with.is_connected) continue;
    if (!with.has_said_farewell) with.has_said_farewell = send(with, frame_kind::farewell, {});
    // The farewell itself needs no receipt.
    has_arrived &= with.has_said_farewell && with.slots_in_use == 0 &&
                   with.unconfirmed() <= session::frame_load;
  }
  return has_arrived;
}

duration exchange::arm() {
  if (has_unseen_receives_ || !port_.may_sleep()) return duration::zero();
  return refused_ != 0 || !chores_.empty() || port_.descriptor() < 0 ? nap : duration::max();
}

void exchange::mark_broken(session& with) {
  if (with.has_ended || with.ends_at) return;
  with.ends_at = real_clock{}.now() + last_words;
  add_chore(with);
  driver_.nudge();
}

void exchange::add_chore(session& with) {
  if (std::ranges::find(chores_, &with) == chores_.end()) chores_.push_back(&with);
}

void exchange::set_refused(session& to, bool is_refused) noexcept {
  if (std::exchange(to.is_refused, is_refused) == is_refused) return;
  if (is_refused) {
    ++refused_;
    // The driver may have armed for a sleep without end.
    driver_.nudge();
  } else {
    --refused_;
  }
}

void exchange::recount(session& changed) noexcept {
  const bool is_flushed = changed.is_flushed();
  if (std::exchange(changed.counts_as_flushed, is_flushed) == is_flushed) return;
  if (is_flushed) {
    --unflushed_;
  } else {
    ++unflushed_;
  }
}

}  // namespace odeon::fabric::ofi
