#include "protocols/ack/ack_receiver.hpp"

#include <limits>

namespace odeon::qos::detail {
namespace {

/// Half of the smallest congestion window, so that the sender keeps turning.
constexpr std::size_t segments_for_an_ack = 8;
constexpr std::size_t ack_header_size = 3 * sizeof(std::uint32_t);
constexpr std::size_t largest_handlings = 1 + (1 + most_refusals) * sizeof(std::uint32_t);

}  // namespace

void ack_receiver::read(fabric::bytes record, time_point now) {
  wire_reader in{record};
  const auto flags = in.fixed<std::uint8_t>();
  if ((flags & ~segment_flags::all) != 0) reject("a segment has an unknown flag");
  if (const std::uint64_t serial = in.count(echo_); serial > echo_) {
    echo_ = serial;
    echo_arrival_ = now;
  }
  if (settings_.after_handler) forget_handlings(in.count(pieces_.next()));
  bool may_wait = false;
  if ((flags & segment_flags::ping) == 0) {
    const std::uint64_t sequence = in.count(early_.first());
    may_wait = accept(sequence, in.rest()) && (flags & segment_flags::answer_now) == 0 &&
               ++unanswered_ < segments_for_an_ack;
  }
  due_ = may_wait ? std::min(due_, now + ack_delay) : at_once;
}

bool ack_receiver::accept(std::uint64_t sequence, fabric::bytes run) {
  if (run.empty()) reject("a segment is empty");
  if (sequence == early_.first() && early_.empty()) [[likely]] {
    early_.push({});
    early_.pop();
    join(run);
    return true;
  }
  if (settings_.is_reliable) reject("a segment was lost or repeated");
  if (sequence < early_.first()) return false;
  if (sequence - early_.first() >= most_segments) reject("a segment lies beyond the window");
  while (early_.next() <= sequence) early_.push({});
  if (early_[sequence].size() == 0) early_[sequence] = pool_.copy(run);
  while (!early_.empty() && early_.front().size() != 0) {
    const fabric::buffer next = std::move(early_.front());
    early_.pop();
    join(next.view());
  }
  return false;
}

void ack_receiver::join(fabric::bytes run) {
  pieces_.read(run, [&](std::uint64_t number, std::uint64_t label, fabric::buffer&& payload) {
    if (settings_.after_handler) {
      if (handlings_.size() == most_held_messages) reject("a message lies beyond the window");
      handlings_.push({number, handling::state::awaited});
    }
    results_.deliver(label, std::move(payload), settings_.after_handler ? number : 0);
  });
}

void ack_receiver::handled(std::uint64_t receipt, bool was_delivered) {
  const std::uint64_t place = handlings_.find(&handling::number, receipt);
  if (!handlings_.contains(place) || handlings_[place].is != handling::state::awaited) return;
  handlings_[place].is = was_delivered ? handling::state::handled : handling::state::refused;
  if (handlings_.front().is != handling::state::awaited) due_ = at_once;
  forget_handlings(0);
}

void ack_receiver::forget_handlings(std::uint64_t before) noexcept {
  while (!handlings_.empty() &&
         (handlings_.front().number < before || handlings_.front().is == handling::state::handled))
    handlings_.pop();
}

std::size_t ack_receiver::write(std::span<std::byte> room, time_point now) {
  const std::size_t bitmap_size = early_.empty() ? 0 : (early_.size() - 1 + 7) / 8;
  const std::size_t handlings_size = settings_.after_handler ? largest_handlings : 0;
  if (due_ == never || room.size() < ack_header_size + handlings_size + bitmap_size) return 0;
  wire_writer out{room};
  out.count(early_.first());
  out.count(echo_);
  out.fixed(static_cast<std::uint32_t>(std::clamp<duration::rep>(
      (now - echo_arrival_).count(), 0, std::numeric_limits<std::uint32_t>::max())));
  const bool has_more = settings_.after_handler && write_handlings(out);
  const std::span<std::byte> bitmap{out.claim(bitmap_size), bitmap_size};
  std::ranges::fill(bitmap, std::byte{});
  for (std::size_t bit = 0; bit + 1 < early_.size(); ++bit)
    if (early_[early_.first() + 1 + bit].size() != 0) bitmap[bit / 8] |= std::byte{1} << bit % 8;
  unanswered_ = 0;
  due_ = has_more ? at_once : never;
  return out.size();
}

bool ack_receiver::write_handlings(wire_writer& out) noexcept {
  std::uint64_t end = handlings_.first();
  std::uint8_t refusals = 0;
  for (; end != handlings_.next() && handlings_[end].is != handling::state::awaited; ++end) {
    if (handlings_[end].is != handling::state::refused) continue;
    if (refusals == most_refusals) break;
    ++refusals;
  }
  const std::uint64_t handled = end != handlings_.next() ? handlings_[end].number : pieces_.next();
  out.count(handled);
  out.fixed(refusals);
  for (std::uint64_t place = handlings_.first(); place != end; ++place)
    if (handlings_[place].is == handling::state::refused) out.count(handlings_[place].number);
  // Where this ACK may be lost, refusals are repeated until the sender shows that it knows.
  if (!settings_.is_reliable) return false;
  forget_handlings(handled);
  return !handlings_.empty() && handlings_.front().is == handling::state::refused;
}

}  // namespace odeon::qos::detail
