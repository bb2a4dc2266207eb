#include "transports/ofi/exchange.hpp"

#include <algorithm>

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
  if (to.has_ended || to.is_resting()) return false;
  if (!to.has_greeted) to.has_greeted = append(to, frame_kind::hello, {to.id, 0, port_.name()});
  if (!to.has_greeted) return false;
  if (to.log.unconfirmed() + load_of(piece.payload) > session::window) return false;
  if (append(to, frame_kind::data, piece)) return true;
  // The driver may be busy or asleep, so free the slots ourselves. What else we reap no longer
  // shows on the descriptor.
  if (!reap()) return false;
  driver_.nudge();
  return append(to, frame_kind::data, piece);
}

bool exchange::append(session& to, frame_kind kind, const packet& piece) {
  if (to.log.is_rewound()) catch_up(to);
  if (to.log.is_rewound()) return false;
  buffer room = to.log.make_room(pool_, piece.payload);
  if (!send(to, kind, piece)) return false;
  to.log.keep(kind, piece, std::move(room));
  recount(to);
  if (!to.is_watched) watch(to);
  return true;
}

bool exchange::send(session& to, frame_kind kind, const packet& piece) {
  if (to.must_reconnect && !reconnect(to)) [[unlikely]]
    return false;
  const frame_header header{id_,         to.log.position(), to.received,
                            piece.label, piece.remaining,   kind};
  // The fewer slots are idle, the fewer a session may hold.
  const std::size_t idle = port_.idle_send_slots();
  const bool may_hold = to.slots_in_use < slots_per_session && 2 * to.slots_in_use < idle;
  const bool wants_trace =
      to.injections >= session::most_injections && idle > port::send_slots / 2 && !to.has_ended;
  port::outcome outcome = port::outcome::no_slot;
  if (const bytes start = std::as_bytes(std::span{&header, 1});
      !wants_trace && port_.can_inject(start.size() + piece.payload.size())) {
    outcome = port_.inject(to.address, start, piece.payload);
  } else if (may_hold) {
    outcome = port_.send(to.address, start, piece.payload, to);
  }
  if (outcome != port::outcome::injected && outcome != port::outcome::posted) {
    to.may_be_rejected |= outcome != port::outcome::no_slot;
    note_refusal(to, outcome);
    return false;
  }
  to.may_be_rejected = false;
  set_refused(to, false);
  if (to.state == health::unreached || (to.state == health::doubtful && !to.is_resting()))
    set_state(to, health::sound);
  if (outcome == port::outcome::posted) ++to.slots_in_use;
  to.injections = outcome == port::outcome::posted ? 0 : to.injections + 1;
  to.reported = to.received;
  to.is_receipt_due = false;
  to.is_connected = true;
  return true;
}

bool exchange::reconnect(session& to) {
  // What the removal itself made fail would ask for another.
  if (port_.works_for(to)) return false;
  to.must_reconnect = false;
  // If the provider refuses a frame, it is connecting again by itself.
  const frame_header header{id_, to.log.position(), to.received, 0, 0, frame_kind::receipt};
  if (port_.inject(to.address, std::as_bytes(std::span{&header, 1}), {}) == port::outcome::injected)
    port_.remove_connection(to.address);
  return true;
}

void exchange::note_refusal(session& to, port::outcome why) {
  if (to.has_ended) return;
  if (why == port::outcome::starved) set_state(to, health::starved);
  if (why == port::outcome::busy) to.send_failure = 0;
  if (why == port::outcome::failed) {
    to.send_failure = port_.send_failure();
    mark_broken(to);
  }
  if (why == port::outcome::busy && to.state == health::sound && to.slots_in_use == 0 &&
      to.transfers == 0 && to.injections <= session::most_injections)
    set_state(to, to.is_connected ? health::doubtful : health::unreached);
  set_refused(to, why != port::outcome::no_slot && !to.is_resting());
}

bool exchange::catch_up(session& with) {
  if (!with.is_behind()) return false;
  bool has_sent = false;
  const auto sends = [&](frame_kind kind, const packet& piece) {
    const bool has_left = send(with, kind, piece);
    has_sent |= has_left;
    return has_left;
  };
  if (with.is_request_due && sends(frame_kind::resend, {})) with.is_request_due = false;
  while (with.log.is_rewound() && sends(with.log.next().kind, with.log.next().piece()))
    with.log.advance();
  if (with.is_probe_due && sends(frame_kind::probe, {with.id, 0, port_.name()}))
    with.is_probe_due = false;
  if (with.owes_receipt()) sends(frame_kind::receipt, {});
  recount(with);
  if (!with.is_behind()) return has_sent;
  // One that waits for a slot of its own comes back when that completes.
  if (!with.is_resting() && (with.is_refused || with.slots_in_use == 0)) add_chore(with);
  watch(with);
  return has_sent;
}

bool exchange::handle_chores() {
  bool has_sent = false;
  // Those that are still behind join the end of the list.
  const std::size_t count = chores_.size();
  for (std::size_t i = 0; i < count; ++i) {
    session& with = *chores_[i];
    with.is_chore = false;
    // A packet that is still turned away sets it again.
    if (!with.is_behind()) set_refused(with, false);
    has_sent |= catch_up(with);
  }
  chores_.erase(chores_.begin(), chores_.begin() + static_cast<std::ptrdiff_t>(count));
  return has_sent;
}

void exchange::add_chore(session& with) {
  if (with.is_chore) return;
  chores_.push_back(&with);
  with.is_chore = true;
}

std::size_t exchange::start(endpoint_id id, const transfer& wanted) {
  const auto known = sessions_.find(id);
  if (known == sessions_.end()) return 0;
  session& to = known->second;
  // The recall of the region may be in a gap.
  if (to.has_ended || to.state != health::sound || to.must_reconnect || to.has_gap ||
      to.transfers == transfers_per_session)
    return 0;
  const bool may_copy =
      to.transfers < copies_per_session && port_.idle_send_slots() > slots_per_session;
  const slot* const started = port_.start(to.address, wanted, may_copy, to);
  if (started == nullptr) return 0;
  ++to.transfers;
  return started->part.local.size();
}

bool exchange::reap() {
  const std::span<slot* const> completed = port_.reap();
  for (slot* done : completed) {
    if (done->has_failed && !done->is_receive) {
      done->owner->must_reconnect = port_.keeps_failed_connections();
      mark_broken(*done->owner);
    }
    if (done->is_receive || done->part.token != nullptr) {
      received_.push_back(done);
      has_unseen_receives_ = true;
      continue;
    }
    session& to = *done->owner;
    --to.slots_in_use;
    if (to.is_behind() && !to.is_resting()) add_chore(to);
    recount(to);
    port_.release(*done);
  }
  return !completed.empty();
}

bool exchange::collect(std::vector<arrival>& arrivals) {
  if (!forgotten_.empty()) [[unlikely]]
    sweep();
  bool moved = reap();
  if (std::exchange(has_unseen_receives_, false)) {
    sort_received(arrivals);
    moved = true;
  }
  if (!watched_.empty() && looks_.count() && looks_.is_due()) moved |= run_checks(arrivals);
  if (!chores_.empty()) moved |= handle_chores();
  return moved;
}

void exchange::release(std::span<const arrival> arrivals) {
  for (const arrival& each : arrivals) {
    if (each.holder != nullptr) port_.release(*each.holder);
    // At once, since our caller may never poll again and the peer's `flushed` waits for this.
    if (each.from->owes_receipt()) catch_up(*each.from);
  }
}

void exchange::end(session& with) {
  if (std::exchange(with.has_ended, true)) return;
  const bool has_connection = with.state == health::sound || with.state == health::starved;
  if (with.is_connected && has_connection) send(with, frame_kind::dismissal, {});
  with.log.clear();
  if (with.check) with.check->trial = {};
  set_refused(with, false);
  recount(with);
  restart_pause(with);
  watch(with);
}

void exchange::end(endpoint_id id) {
  // Without a session, the endpoint refuses the peer's first packet, which ends the one it makes.
  if (const auto known = sessions_.find(id); known != sessions_.end()) end(known->second);
}

void exchange::forget(endpoint_id id) {
  if (auto known = sessions_.extract(id)) forgotten_.push_back(std::move(known));
}

bool exchange::say_farewell() {
  bool has_arrived = true;
  for (auto& [id, with] : sessions_) {
    if (with.has_ended || with.is_resting() || !with.is_connected) continue;
    if (!with.has_said_farewell) with.has_said_farewell = append(with, frame_kind::farewell, {});
    // The farewell itself needs no receipt.
    has_arrived &= with.has_said_farewell && with.slots_in_use == 0 && !with.log.is_rewound() &&
                   with.log.unconfirmed() <= frame_load;
  }
  return has_arrived;
}

duration exchange::arm() {
  if (!forgotten_.empty()) sweep();
  if (has_unseen_receives_ || !port_.may_sleep()) return duration::zero();
  const duration safe =
      refused_ != 0 || !chores_.empty() || port_.descriptor() < 0 ? nap : duration::max();
  if (watched_.empty()) return safe;
  const time_point now = real_clock{}.now();
  const time_point first = first_check_ ? *first_check_ : schedule(now);
  looks_.expire();
  return std::clamp(first - now, duration::zero(), safe);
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
  flushes_.update(changed.counts_as_flushed, changed.is_flushed());
}

}  // namespace odeon::fabric::ofi
