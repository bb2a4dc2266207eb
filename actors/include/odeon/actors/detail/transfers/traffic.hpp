#pragma once

#include <cstdint>

namespace odeon::detail {

/// Sums over a rank's links, without those that are lost.
struct traffic {
  std::uint64_t charged = 0;
  std::uint64_t arrived = 0;
  std::uint64_t frames_sent = 0;
  std::uint64_t frames_received = 0;
  std::uint64_t waiting_for_room = 0;
  /// Of those charged: operations on channels that only their peer's program can bring to an end.
  std::uint64_t stalled = 0;
  /// Peers whose channels have work or a timer.
  std::uint64_t busy_channels = 0;
};

}  // namespace odeon::detail
