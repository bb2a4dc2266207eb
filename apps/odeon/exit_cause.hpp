#pragma once

#include <optional>
#include <string>

#include "odeon/fabric/clock.hpp"

namespace odeon::command {

/// Picks the first cause from among a job's failures.
///
/// One failure brings others: ranks that lose a peer abort, and may be heard before that peer's
/// death is. So a failure that could be a consequence waits a moment for a better one.
class exit_cause {
 public:
  /// A later kind takes the place of an earlier one. Within a kind, the earliest stays.
  enum class kind {
    aborted,      ///< A rank said why it gave up.
    left,         ///< A rank went without a word.
    interrupted,  ///< The launcher was told to stop.
  };

  struct failure {
    kind what;
    int rank;  ///< -1 for the whole job.
    int status;
    std::string text;
    time_point when;
    /// Whether there is no more to learn about it, so that the job can end at once.
    bool certain = false;
    /// Whether the job outlives deaths, so that none can turn out to be the cause.
    bool outlives_deaths = false;
  };

  /// A second failure of one rank and kind describes the first better, and keeps its time.
  void add(failure next);

  /// The cause so far.
  [[nodiscard]] const std::optional<failure>& cause() const noexcept { return cause_; }

  /// When the job must end. With no failure, that is never.
  [[nodiscard]] time_point deadline() const noexcept;

 private:
  std::optional<failure> cause_;
  time_point end_of_patience_ = time_point::max();
};

}  // namespace odeon::command
