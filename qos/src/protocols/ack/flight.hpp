#pragma once

#include <cstddef>
#include <cstdint>

#include "odeon/qos/component.hpp"
#include "protocols/ack/congestion_window.hpp"
#include "protocols/ack/round_trip.hpp"
#include "protocols/pieces/cutter.hpp"
#include "protocols/wire.hpp"

namespace odeon::qos::detail {

struct segment {
  enum class state : std::uint8_t { flying, lost, arrived };

  cursor from;
  cursor to;
  /// Of its latest transmission.
  std::uint64_t serial = 0;
  time_point sent{};
  std::size_t size = 0;
  std::int64_t resends = 0;
  state is = state::flying;
  bool was_lost = false;
};

/// The fields of an ACK that tell of segments.
struct segment_report {
  /// The first that the peer lacks. Bit `i` stands for the segment `i + 1` after it.
  std::uint64_t next = 0;
  fabric::bytes bitmap;
  /// The highest serial that it has seen, and how long ago.
  std::uint64_t echo = 0;
  duration held{};
};

/// The segments that a sender waits to hear of: which have arrived, which are lost, and how many
/// more may leave.
///
/// Each transmission has a serial of its own, and an ACK echoes the highest. So every ACK times a
/// round trip, and shows which transmissions were overtaken, repeated ones too.
class flight {
 public:
  explicit flight(bool is_reliable) noexcept : is_reliable_{is_reliable} {}

  [[nodiscard]] numbered_queue<segment>& segments() noexcept { return segments_; }
  [[nodiscard]] const numbered_queue<segment>& segments() const noexcept { return segments_; }
  [[nodiscard]] std::uint64_t next_serial() const noexcept { return sent_times_.next(); }
  /// The peer has delivered all before this.
  [[nodiscard]] cursor acknowledged() const noexcept { return acknowledged_; }
  [[nodiscard]] const round_trip& trip() const noexcept { return trip_; }
  [[nodiscard]] std::size_t window() const noexcept { return is_reliable_ ? 0 : window_.size(); }

  [[nodiscard]] bool may_add() const noexcept {
    return segments_.size() < most_segments && (is_reliable_ || flying_ < window_.size());
  }
  [[nodiscard]] bool may_resend() const noexcept { return lost_ != 0 && flying_ < window_.size(); }
  /// Only if `may_resend`.
  [[nodiscard]] std::uint64_t oldest_lost() const noexcept;

  // Each of these takes `next_serial`.
  void add(cursor from, cursor to, std::size_t size, time_point now);
  void resend(segment& again, time_point now);
  std::uint64_t transmit(time_point now);

  /// Returns how many segments it acknowledges for the first time. Throws `errc::malformed`.
  std::size_t absorb(const segment_report& report, time_point now);

  /// Marks the segments that were overtaken too long ago. Returns whether there were any.
  bool find_losses(time_point now) noexcept;
  /// When `find_losses` will find another.
  [[nodiscard]] time_point loss_due() const noexcept { return loss_due_; }
  void collapse() noexcept { window_.collapse(); }

 private:
  /// Returns whether that is news.
  bool mark_arrived(segment& known, std::uint64_t echo) noexcept;
  void move(segment& changed, segment::state to) noexcept;

  bool is_reliable_;
  numbered_queue<segment> segments_{first_count};
  std::size_t flying_ = 0;
  std::size_t lost_ = 0;
  cursor acknowledged_;

  /// By serial, for those after `echo_`.
  numbered_queue<time_point> sent_times_{first_count};
  std::uint64_t echo_ = 0;
  round_trip trip_;
  congestion_window window_;
  /// Whether the window has been full since nothing was last in flight.
  bool is_window_used_ = false;

  /// Rises when a segment comes late, and falls with each round of loss. An overtaken segment is
  /// given an eighth of a round trip more for each.
  int reordering_ = 0;
  time_point loss_due_ = never;
};

}  // namespace odeon::qos::detail
