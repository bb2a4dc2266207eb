#include "protocols/ack/flight.hpp"

#include <bit>

namespace odeon::qos::detail {
namespace {

/// On a path that has kept its order, a segment is lost once this many have overtaken it.
constexpr std::uint64_t most_overtaking = 3;
constexpr int most_reordering = 16;

}  // namespace

std::uint64_t flight::oldest_lost() const noexcept {
  std::uint64_t sequence = segments_.first();
  while (segments_[sequence].is != segment::state::lost) ++sequence;
  return sequence;
}

void flight::add(cursor from, cursor to, std::size_t size, time_point now) {
  if (segments_.empty()) is_window_used_ = false;
  segments_.push({.from = from, .to = to, .serial = transmit(now), .sent = now, .size = size});
  if (++flying_ >= window_.size()) is_window_used_ = true;
}

void flight::resend(segment& again, time_point now) {
  again.serial = transmit(now);
  again.sent = now;
  ++again.resends;
  move(again, segment::state::flying);
}

std::uint64_t flight::transmit(time_point now) {
  // A silent peer is probed for ever.
  if (sent_times_.size() == 2 * most_segments) sent_times_.pop();
  sent_times_.push(time_point{now});
  return sent_times_.next() - 1;
}

std::size_t flight::absorb(const segment_report& report, time_point now) {
  if (report.next > segments_.next() || report.echo >= next_serial())
    reject("an ACK is for a segment that was never sent");
  std::size_t news = 0;
  for (; segments_.first() < report.next; segments_.pop()) {
    news += mark_arrived(segments_.front(), report.echo) ? 1 : 0;
    acknowledged_ = segments_.front().to;
  }
  std::uint64_t base = report.next + 1;
  for (const std::byte each : report.bitmap) {
    for (auto bits = static_cast<unsigned>(each); bits != 0; bits &= bits - 1) {
      const std::uint64_t sequence = base + static_cast<unsigned>(std::countr_zero(bits));
      if (sequence >= segments_.next()) reject("an ACK is for a segment that was never sent");
      if (sequence >= segments_.first())
        news += mark_arrived(segments_[sequence], report.echo) ? 1 : 0;
    }
    base += 8;
  }
  if (sent_times_.contains(report.echo)) {
    trip_.sample(std::max(now - sent_times_[report.echo], duration::zero()), report.held);
    while (sent_times_.first() <= report.echo) sent_times_.pop();
  }
  echo_ = std::max(echo_, report.echo);
  if (is_window_used_) window_.grow(news);
  return news;
}

bool flight::mark_arrived(segment& known, std::uint64_t echo) noexcept {
  if (known.is == segment::state::arrived) return false;
  const bool came_late = known.serial < echo_ || (known.was_lost && known.serial > echo);
  if (came_late) reordering_ = std::min(reordering_ + 1, most_reordering);
  move(known, segment::state::arrived);
  return true;
}

bool flight::find_losses(time_point now) noexcept {
  loss_due_ = never;
  if (is_reliable_) return false;
  const duration allowed = trip_.latest() + trip_.smoothed() * (reordering_ + 1) / 8;
  const bool keeps_order = reordering_ == 0;
  bool found = false;
  for (std::uint64_t sequence = segments_.first(); sequence != segments_.next(); ++sequence) {
    segment& each = segments_[sequence];
    // Those after it left later.
    if (each.serial >= echo_ && each.resends == 0) break;
    if (each.serial >= echo_ || each.is != segment::state::flying) continue;
    if (now < each.sent + allowed && !(keeps_order && echo_ - each.serial >= most_overtaking)) {
      loss_due_ = std::min(loss_due_, each.sent + allowed);
      continue;
    }
    move(each, segment::state::lost);
    each.was_lost = found = true;
    if (window_.shrink(each.serial, next_serial()) && reordering_ > 0) --reordering_;
  }
  return found;
}

void flight::move(segment& changed, segment::state to) noexcept {
  if (changed.is == segment::state::flying) --flying_;
  if (changed.is == segment::state::lost) --lost_;
  changed.is = to;
  if (to == segment::state::flying) ++flying_;
  if (to == segment::state::lost) ++lost_;
}

}  // namespace odeon::qos::detail
