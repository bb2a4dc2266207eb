#include <algorithm>
#include <cstring>

#include "transports/ofi/exchange.hpp"

namespace odeon::fabric::ofi {
namespace {

/// A peer that stops in the middle of a frame holds an earlier receive for ever, so the frames that
/// wait for one must leave some to the others.
constexpr std::size_t most_waiting = port::receive_slots / 2;

/// How far the frame starts beyond what has come. Below zero, it has come before.
std::int32_t lead_of(const frame_header& header, const session& from) noexcept {
  return static_cast<std::int32_t>(header.position - from.received);
}

bool is_question(frame_kind kind) noexcept {
  return kind == frame_kind::probe || kind == frame_kind::resend;
}

}  // namespace

void exchange::sort_received(std::vector<arrival>& arrivals) {
  // Completions may come in any order, but each peer's frames took the receives in theirs.
  // A transfer keeps its place among them, which shows whether its region was recalled before.
  std::ranges::sort(received_, {},
                    [](const slot* each) { return std::pair{each->serial, each->is_receive}; });
  std::size_t waiting = 0;
  for (slot* frame : received_)
    if (!sort(*frame, waiting < most_waiting, arrivals)) received_[waiting++] = frame;
  received_.resize(waiting);
}

bool exchange::welcomes(endpoint_id stranger) const noexcept {
  // A peer that was just forgotten may not have heard of it yet.
  return !is_guarded_ &&
         std::ranges::none_of(forgotten_, [&](const auto& each) { return each.key() == stranger; });
}

bool exchange::sort(slot& frame, bool may_wait, std::vector<arrival>& arrivals) {
  if (!frame.is_receive) {
    --frame.owner->transfers;
    arrivals.push_back({arrival::kind::transferred, frame.owner, {}, &frame});
    return true;
  }
  const auto drop = [&] {
    port_.release(frame);
    return true;
  };
  const auto must_wait = [&] { return may_wait && port_.has_earlier_receive(frame); };
  // If it was a peer's frame, that shows as a gap in the peer's stream.
  if (frame.has_failed || frame.size < sizeof(frame_header)) return drop();
  frame_header header;
  std::memcpy(&header, frame.data, sizeof header);
  const bytes payload = bytes{frame.data, frame.size}.subspan(sizeof header);

  const bool introduces = header.kind == frame_kind::hello || header.kind == frame_kind::probe;
  // It was meant for an earlier endpoint that had our name.
  if (introduces && header.label != id_) return drop();
  const auto known = sessions_.find(header.from);
  session* from = known != sessions_.end() ? &known->second : nullptr;
  if (from == nullptr && introduces && welcomes(header.from)) from = meet(header.from, payload);
  if (from == nullptr) return !introduces && must_wait() ? false : drop();

  if (from->has_ended) {
    // It has missed the first, and would keep asking.
    if (is_question(header.kind)) send(*from, frame_kind::dismissal, {});
    return drop();
  }
  // A question never waits, since that receive may never complete.
  if (lead_of(header, *from) > 0 && !is_question(header.kind) && must_wait()) {
    if (from->log.confirm(header.received)) recount(*from);
    return false;
  }

  hear(*from, header);
  const std::optional<arrival::kind> what = take(*from, header, payload);
  if (!what) {
    if (from->is_behind()) add_chore(*from);
    return drop();
  }
  arrivals.push_back({*what, from, {header.label, header.remaining, payload}, &frame});
  return true;
}

void exchange::hear(session& from, const frame_header& header) {
  from.is_connected = true;
  from.unanswered = {};
  from.has_advanced |= from.log.confirm(header.received);
  if (from.log.unconfirmed() == 0) from.injections = 0;
  if (from.state != health::sound && from.state != health::starved) {
    set_state(from, health::sound);
    add_chore(from);
  }
  if (from.pause > session::first_pause) restart_pause(from);
  if (header.kind == frame_kind::resend && header.received == from.log.confirmed())
    from.log.rewind();
  recount(from);
}

std::optional<arrival::kind> exchange::take(session& from, const frame_header& header,
                                            bytes payload) {
  const std::int32_t lead = lead_of(header, from);
  if (header.kind < frame_kind::hello || header.kind > frame_kind::dismissal ||
      lead > std::int32_t{session::window + frame_load})
    return arrival::kind::senseless;
  if (header.kind == frame_kind::dismissal) return arrival::kind::farewell;

  from.is_receipt_due |= header.kind == frame_kind::probe;
  if (lead > 0) {
    // Once for all the frames behind the gap, and again whenever the peer has had to ask.
    from.is_request_due |= !from.has_gap || header.kind == frame_kind::probe;
    from.has_gap = true;
    watch(from);
    return std::nullopt;
  }
  if (header.kind == frame_kind::receipt || is_question(header.kind)) return std::nullopt;
  if (lead < 0) {
    // That spares the peer the rest of what we have.
    from.is_receipt_due = true;
    return std::nullopt;
  }

  from.received += load_of(payload);
  from.has_gap = from.is_request_due = false;
  if (header.kind == frame_kind::data) return arrival::kind::packet;
  if (header.kind == frame_kind::hello) return arrival::kind::hello;
  from.has_left = true;
  return arrival::kind::farewell;
}

}  // namespace odeon::fabric::ofi
