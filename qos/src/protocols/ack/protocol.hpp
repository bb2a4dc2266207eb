#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>

#include "odeon/qos/attributes.hpp"

namespace odeon::qos::detail {

/// What the two halves of the ACK protocol are made with.
struct ack_settings {
  std::size_t window = 0;
  std::size_t window_bytes = 0;
  std::int64_t retries = ack::unlimited;
  bool after_handler = false;
  /// If so, nothing is sent twice and there is no congestion window.
  bool is_reliable = false;
  /// Whether somebody waits for each acknowledgement, so that the end of a burst asks for one.
  bool is_awaited = true;
};

/// A segment's first byte.
namespace segment_flags {
inline constexpr std::uint8_t answer_now = 1;
/// It has no sequence number and no run, and only asks for an ACK.
inline constexpr std::uint8_t ping = 2;
/// It was sent before. Only those who watch the traffic need to know.
inline constexpr std::uint8_t again = 4;
inline constexpr std::uint8_t all = answer_now | ping | again;
}  // namespace segment_flags

/// From the oldest unacknowledged segment to the newest. An ACK's bitmap then has 256 bytes.
inline constexpr std::size_t most_segments = 2048;
inline constexpr std::size_t largest_window = std::size_t{1} << 16;
/// Messages that a sender holds, with those that it has abandoned.
inline constexpr std::size_t most_held_messages = 2 * largest_window;
/// Undelivered messages that one ACK names.
inline constexpr std::size_t most_refusals = 32;

/// Long enough for an answer to take the ACK with it, and short beside a time slice.
inline constexpr duration ack_delay = std::chrono::microseconds{200};

}  // namespace odeon::qos::detail
