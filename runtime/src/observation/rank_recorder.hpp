#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "launch/meeting.hpp"
#include "observation/summary.hpp"
#include "observation/trace_file.hpp"
#include "odeon/actors/detail/rank/actor_rank.hpp"
#include "odeon/runtime/config.hpp"

namespace odeon::detail {

/// Sums what a rank does for the setting `stats`, and keeps it for `trace` until it is written.
/// Any thread may call it, except where marked.
class rank_recorder final : public recorder {
 public:
  /// Collective, if there is a trace. `settings` have `workers` and `scheduler` decided.
  rank_recorder(const config& settings, meeting& talks, fabric::endpoint& wire, const roster& job);

  /// Before any thread runs: whose workers are the rank's.
  void attach(const progress_engine& engine) noexcept;

  void note(const happening& done) noexcept override;
  void write_all() noexcept;
  /// Writes the last of this rank's trace.
  void end_trace() noexcept;
  /// Once every rank has got past that, or is lost, and this one's threads have stopped. It
  /// fails if some of this rank's trace could not be written.
  result<> conclude(actor_rank& host);

 private:
  /// A thread of the runtime's own, or all others together.
  struct alignas(64) track {
    std::mutex lock;
    activity_tally sums;
    std::vector<trace_entry> unwritten;
  };

  void log_statistics(actor_rank& host);
  /// Under the track's lock.
  void write(track& full) noexcept;
  [[nodiscard]] int this_track() const noexcept;
  [[nodiscard]] int this_thread() const noexcept;

  int rank_;
  bool prints_statistics_;
  event_log log_;
  const progress_engine* engine_ = nullptr;
  time_point began_{};
  std::vector<track> tracks_;
  std::optional<trace_file> file_;
  std::atomic<time_point> next_writing_{};
};

}  // namespace odeon::detail
