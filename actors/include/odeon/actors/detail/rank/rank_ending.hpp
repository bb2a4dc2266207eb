#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "odeon/fabric/clock.hpp"

namespace odeon::detail {

class actor_rank;

/// The steps of a rank's end: its last work, and then its actors. Any thread may call it.
class rank_ending {
 public:
  explicit rank_ending(actor_rank& rank) noexcept : rank_{rank} {}

  /// Every `app` has returned. Delayed messages that are due from the horizon on are held back.
  void begin_finishing(time_point horizon);
  /// After that: what has run since the last call, or can run.
  void describe_activity(std::vector<std::string>& busy);
  /// What has been sent, and nothing will take.
  [[nodiscard]] std::vector<std::string> describe_leftovers() const;
  /// No work is left. From now on a request may find its actor gone, which fails nothing.
  /// Called again, it ends the step that `dismiss_exit_handlers` begins.
  void begin_dismissing();
  [[nodiscard]] bool is_dismissing() const noexcept;
  /// The actors that decide for themselves what an exit message does. For an idle rank.
  [[nodiscard]] bool has_exit_handlers() const;
  /// Sends `user_shutdown` to those actors. In this step, a one-way message to one of them that has
  /// quit fails the job.
  void dismiss_exit_handlers();
  /// Sends `user_shutdown` to each actor that has not had it. Returns how many are alive.
  std::size_t dismiss_actors();
  /// Names those that are still alive.
  [[nodiscard]] std::string describe_actors() const;

 private:
  actor_rank& rank_;
};

}  // namespace odeon::detail
