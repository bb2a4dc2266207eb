#pragma once

#include <cstddef>
#include <cstdint>

#include "odeon/qos/detail/protocols/batch.hpp"
#include "odeon/qos/detail/protocols/frame.hpp"

namespace odeon::detail {

/// Who at the receiver takes a frame. All lanes share the link's one order.
enum class lane : std::uint8_t {
  credit,  ///< Nobody: the frame is empty.
  calls,   ///< The master persona, which is given the whole frame.
  direct,  ///< The poller, record by record: actor messages, and replies that the master ignores.
  system,  ///< As `calls`, but with no credit, so that `quiesce` does not see its own messages.
  probe,   ///< As `system`, and not even counted, for the same reason in deadlock detection.
  bulk,    ///< Stands for a frame that is large or has attachments, which bulk transfers bring.
};

/// From this size on, a frame to another rank goes by a bulk transfer, which leaves the link free.
inline constexpr std::size_t smallest_bulk_frame = std::size_t{4} << 20;

/// A frame is a message, or a batch of small ones, with their headers.
constexpr std::size_t largest_frame(std::size_t max_message) noexcept {
  return max_message + 4 * qos::full_batch_size;
}

/// Record kinds that mean the same in every lane. A lane's own start at `first_lane_record`.
inline constexpr std::uint32_t value_reply = 0;
inline constexpr std::uint32_t error_reply = 1;
inline constexpr std::uint32_t first_lane_record = 2;

/// Credit stands for the receiver's memory: the bytes, and the buffer or mailbox element that holds
/// them.
inline constexpr std::size_t call_frame_overhead = 128;
inline constexpr std::size_t direct_record_overhead = 256;

constexpr std::uint64_t cost_of_calls(std::size_t frame_size) noexcept {
  return frame_size - sizeof(qos::frame_header) + call_frame_overhead;
}

/// In a call's token: the master persona waits, so the reply belongs in the lane `calls`.
inline constexpr std::uint64_t master_waits = std::uint64_t{1} << 63;

/// In the lane `direct`, a call's kind says above this bit where it runs, which is never 0.
inline constexpr int call_place_shift = qos::record_kind_bits - 2;

}  // namespace odeon::detail
