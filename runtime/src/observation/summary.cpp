#include "observation/summary.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace odeon::detail {

void activity_tally::add(const happening& done) noexcept {
  const duration taken = done.end - done.start;
  switch (done.what) {
    case activity::persona:
    case activity::actor:
    case activity::tasks:
      busy += taken;
      break;
    case activity::sleep:
      asleep += taken;
      break;
    case activity::disk:
      on_disk += taken;
      break;
    case activity::stall:
      stalled += taken;
      ++stalls;
      break;
    case activity::send:
      ++frames_sent;
      batches += done.messages != 0 ? 1 : 0;
      batched_messages += done.messages;
      largest_batch = std::max<std::uint64_t>(largest_batch, done.messages);
      break;
    case activity::receive:
      ++frames_received;
      break;
    case activity::writing_trace:
    case activity::file:
      break;
  }
}

void activity_tally::add(const activity_tally& more) noexcept {
  busy += more.busy;
  asleep += more.asleep;
  on_disk += more.on_disk;
  stalled += more.stalled;
  stalls += more.stalls;
  frames_sent += more.frames_sent;
  frames_received += more.frames_received;
  batches += more.batches;
  batched_messages += more.batched_messages;
  largest_batch = std::max(largest_batch, more.largest_batch);
}

std::string describe(const rank_summary& rank) {
  const auto seconds = [](duration time) { return std::chrono::duration<double>{time}.count(); };
  const activity_tally& sums = rank.sums;
  const duration polling =
      rank.threads * rank.elapsed - (sums.busy - rank.busy_outside) - sums.asleep;
  const double mean_batch = static_cast<double>(sums.batched_messages) /
                            static_cast<double>(std::max<std::uint64_t>(sums.batches, 1));
  return fmt::format(
      "busy {:.3f} s, polling {:.3f} s, idle {:.3f} s, disk {:.3f} s; sent {} B in {} frames, "
      "received {} B in {}; batches of {:.1f} messages, at most {}; stalls {}, for {:.3f} s; "
      "actors stolen {}, tasks stolen {}, tasks lent {}",
      seconds(sums.busy), seconds(polling), seconds(sums.asleep), seconds(sums.on_disk),
      rank.links.bytes_sent, sums.frames_sent, rank.links.bytes_received, sums.frames_received,
      mean_batch, sums.largest_batch, sums.stalls, seconds(sums.stalled), rank.counts.steals,
      rank.counts.tasks_stolen, rank.counts.tasks_lent);
}

}  // namespace odeon::detail
