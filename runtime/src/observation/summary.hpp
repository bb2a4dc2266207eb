#pragma once

#include <cstdint>
#include <string>

#include "odeon/actors/statistics.hpp"
#include "odeon/qos/detail/engine/message_engine.hpp"
#include "odeon/qos/detail/engine/recorder.hpp"

namespace odeon::detail {

struct activity_tally {
  void add(const happening& done) noexcept;
  void add(const activity_tally& more) noexcept;

  duration busy{};
  duration asleep{};
  duration on_disk{};
  duration stalled{};
  std::uint64_t stalls = 0;
  std::uint64_t frames_sent = 0;
  std::uint64_t frames_received = 0;
  std::uint64_t batches = 0;
  std::uint64_t batched_messages = 0;
  std::uint64_t largest_batch = 0;
};

struct rank_summary {
  /// Workers, and a dedicated scheduler.
  int threads = 0;
  duration elapsed{};
  activity_tally sums{};
  /// The share of `sums.busy` that was on the program's own threads.
  duration busy_outside{};
  link_totals links;
  statistics counts;
};

/// The line that the setting `stats` prints.
std::string describe(const rank_summary& rank);

}  // namespace odeon::detail
