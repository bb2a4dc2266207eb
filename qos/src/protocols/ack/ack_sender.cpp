#include "protocols/ack/ack_sender.hpp"

namespace odeon::qos::detail {
namespace {

constexpr std::size_t largest_segment_header = 1 + 3 * sizeof(std::uint32_t);
constexpr unsigned timeouts_before_collapse = 3;
/// Silence uses up one try in this time. A peer that has only lost its core is back sooner.
constexpr duration shortest_try = std::chrono::milliseconds{100};
/// Word of a handler may be lost, so `awaits_handlers` may be out of date for this long.
constexpr duration longest_between_pings = std::chrono::milliseconds{100};

}  // namespace

void ack_sender::take(const message& next) {
  // The silence that earlier messages met does not count against this one.
  if (live_ == 0) silent_since_ = never;
  pieces_.add(next);
  ++live_;
  live_bytes_ += next.payload.size();
}

void ack_sender::abandon(std::uint64_t id) {
  const std::uint64_t number = pieces_.held().find(&cutter::entry::id, id);
  if (!pieces_.held().contains(number) || pieces_.held()[number].is_abandoned) return;
  retire(number);
  // Later messages may be waiting behind this one's handler, until the peer hears that we do not.
  if (settings_.after_handler && number < flight_.acknowledged().number) wants_probe_ = true;
  settle();
}

time_point ack_sender::due() const noexcept {
  if (wants_probe_ || flight_.may_resend() || (pieces_.has_uncut() && flight_.may_add()))
    return at_once;
  return std::min({flight_.loss_due(), probe_due(), give_up_due()});
}

sender_statistics ack_sender::statistics() const noexcept {
  sender_statistics all = counters_;
  all.congestion_window = flight_.window();
  all.round_trip = flight_.trip().smoothed();
  return all;
}

bool ack_sender::awaits_handlers() const noexcept {
  return settings_.after_handler && live_ != 0 && !pieces_.has_uncut() &&
         flight_.segments().empty() && !wants_probe_ &&
         (settings_.is_reliable || answered_ + 1 == flight_.next_serial());
}

bool ack_sender::awaits_answer() const noexcept {
  return !settings_.is_reliable && cursor{pieces_.held().first(), 0} < pieces_.position();
}

time_point ack_sender::probe_due() const noexcept {
  if (!awaits_answer()) return never;
  const duration wait = flight_.trip().timeout(timeouts_in_a_row_);
  return timer_start_ + (flight_.segments().empty() ? std::min(wait, longest_between_pings) : wait);
}

time_point ack_sender::give_up_due() const noexcept {
  if (settings_.retries == ack::unlimited || live_ == 0 || flight_.segments().empty() ||
      settings_.is_reliable || silent_since_ == never)
    return never;
  return silent_since_ +
         (settings_.retries + 1) * std::max(flight_.trip().timeout(0), shortest_try);
}

void ack_sender::run_timers(time_point now) {
  silent_since_ = std::min(silent_since_, now);
  if (now >= flight_.loss_due()) find_losses(now);
  if (now >= give_up_due()) {
    silent_since_ = now;
    fail(flight_.acknowledged().number, pieces_.held().next(), errc::timed_out,
         "the peer does not answer, so delivery is unknown");
  }
  if (!wants_probe_ && now >= probe_due()) {
    wants_probe_ = true;
    ++timeouts_in_a_row_;
    if (!flight_.segments().empty()) ++counters_.timeouts;
  }
}

std::size_t ack_sender::write(std::span<std::byte> room, time_point now) {
  if (!settings_.is_reliable) run_timers(now);
  if (room.size() < largest_segment_header) return 0;
  const wire_writer out{room};
  std::size_t size = 0;
  if (flight_.may_resend()) {
    size = write_again(out, flight_.oldest_lost(), now);
  } else if (wants_probe_) {
    size = write_probe(out, now);
  } else if (pieces_.has_uncut() && flight_.may_add()) {
    size = write_new(out, now);
  }
  if (size != 0) {
    timer_start_ = now;
    wants_probe_ = false;
  }
  return size;
}

void ack_sender::write_header(wire_writer& out, std::uint8_t flags) const noexcept {
  out.fixed(flags);
  out.count(flight_.next_serial());
  if (settings_.after_handler) out.count(pieces_.held().first());
}

std::size_t ack_sender::write_new(wire_writer out, time_point now) {
  std::byte& flags = out.rest().front();
  const cursor from = pieces_.position();
  write_header(out, 0);
  out.count(flight_.segments().next());
  if (!pieces_.cut(out)) return 0;
  if (flight_.segments().empty()) {
    silent_since_ = now;
    timeouts_in_a_row_ = 0;
  }
  flight_.add(from, pieces_.position(), out.size(), now);
  ++counters_.segments;
  // Nothing is resent, and a window of copies would fill the cache.
  for (auto number = from.number; settings_.is_reliable && number < pieces_.position().number;
       ++number)
    if (const cutter::entry& gone = pieces_.held()[number]; !gone.is_abandoned)
      results_.released(gone.id);
  const bool is_last = !pieces_.has_uncut() && (settings_.is_awaited || !has_room(0));
  if (is_last || !flight_.may_add()) flags = std::byte{segment_flags::answer_now};
  return out.size();
}

std::size_t ack_sender::write_again(wire_writer out, std::uint64_t sequence, time_point now) {
  segment& again = flight_.segments()[sequence];
  if (again.size > out.room()) return 0;
  write_header(out, segment_flags::answer_now | segment_flags::again);
  out.count(sequence);
  pieces_.recut(out, again.from, again.to);
  flight_.resend(again, now);
  ++counters_.resent;
  return out.size();
}

std::size_t ack_sender::write_probe(wire_writer out, time_point now) {
  // Any answer shows what is lost. The oldest segment is the one that the peer needs most.
  numbered_queue<segment>& segments = flight_.segments();
  if (!settings_.is_reliable && !segments.empty() &&
      segments.front().is != segment::state::arrived && has_retries(segments.front()))
    return write_again(out, segments.first(), now);
  write_header(out, segment_flags::ping | segment_flags::answer_now);
  flight_.transmit(now);
  return out.size();
}

void ack_sender::read(fabric::bytes record, time_point now) {
  wire_reader in{record};
  segment_report report;
  report.next = in.count(flight_.segments().first());
  report.echo = in.count(flight_.next_serial());
  report.held = duration{in.fixed<std::uint32_t>()};
  const std::uint64_t oldest = pieces_.held().first();
  if (settings_.after_handler) read_handled(in);
  report.bitmap = in.rest();
  if (report.bitmap.size() > most_segments / 8) reject("an ACK's bitmap is too long");

  const std::size_t news = flight_.absorb(report, now);
  answered_ = std::max(answered_, report.echo);
  settle();
  const bool has_losses = find_losses(now);
  // Had the peer only been slow, it would have more to acknowledge than the last probe.
  if (has_losses && news <= 1 && timeouts_in_a_row_ >= timeouts_before_collapse) flight_.collapse();
  silent_since_ = now;
  if (news != 0 || has_losses || pieces_.held().first() != oldest) {
    timer_start_ = now;
    timeouts_in_a_row_ = 0;
  }
}

void ack_sender::read_handled(wire_reader& in) {
  const std::uint64_t handled = in.count(handled_);
  if (handled > pieces_.held().next()) reject("an ACK is for a message that was never sent");
  for (auto refusals = in.fixed<std::uint8_t>(); refusals != 0; --refusals) {
    const std::uint64_t number = in.count(handled);
    if (number >= handled) reject("an ACK refuses a message that it has not handled");
    fail(number, number + 1, errc::refused, "the peer could not deliver it");
  }
  handled_ = std::max(handled_, handled);
}

bool ack_sender::find_losses(time_point now) {
  if (!flight_.find_losses(now)) return false;
  if (settings_.retries == ack::unlimited) return true;
  const numbered_queue<segment>& segments = flight_.segments();
  for (std::uint64_t sequence = segments.first(); sequence != segments.next(); ++sequence) {
    const segment& each = segments[sequence];
    if (each.is == segment::state::lost && !has_retries(each)) {
      fail(each.from.number, each.to.number + (each.to.offset != 0 ? 1 : 0), errc::timed_out,
           "it has no retries left, so delivery is unknown");
    }
  }
  return true;
}

bool ack_sender::has_retries(const segment& tried) const noexcept {
  return settings_.retries == ack::unlimited || tried.resends < settings_.retries;
}

void ack_sender::settle() {
  for (numbered_queue<cutter::entry>& held = pieces_.held();
       held.first() < flight_.acknowledged().number; held.pop()) {
    const cutter::entry& oldest = held.front();
    if (oldest.is_abandoned) continue;
    if (settings_.after_handler && held.first() >= handled_) return;
    --live_;
    live_bytes_ -= oldest.payload.size();
    results_.completed(oldest.id);
  }
}

void ack_sender::fail(std::uint64_t from, std::uint64_t to, errc code, const char* why) {
  for (std::uint64_t number = from; number < to; ++number) {
    if (!pieces_.held().contains(number) || pieces_.held()[number].is_abandoned) continue;
    const std::uint64_t id = pieces_.held()[number].id;
    retire(number);
    results_.failed(id, error{code, why});
  }
}

void ack_sender::retire(std::uint64_t number) noexcept {
  --live_;
  live_bytes_ -= pieces_.held()[number].payload.size();
  pieces_.abandon(number);
}

}  // namespace odeon::qos::detail
