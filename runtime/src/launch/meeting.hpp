#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "launch/bootstrap.hpp"

namespace odeon::detail {

/// The rounds in which a job's ranks tell each other things, before they have links.
class meeting {
 public:
  /// What one rank says in one round. Any bytes may be in a field.
  using fields = std::vector<std::string>;

  enum class failing {
    at_once,   ///< A step throws, and its caller ends the job.
    together,  ///< The next round throws, on every rank, so that each can go on without Odeon.
  };

  meeting(bootstrap& line, failing how) noexcept : line_{line}, how_{how} {}

  [[nodiscard]] int rank() const noexcept { return line_.rank(); }
  [[nodiscard]] int size() const noexcept { return line_.size(); }
  [[nodiscard]] bootstrap& line() const noexcept { return line_; }

  /// Takes a step that may throw, unless an earlier one has. What it makes may be used by later
  /// steps, and by anything after the next round.
  void attempt(const std::function<void()>& step);

  /// One round, in which every rank says `count` fields. `say` is a step. Gives them by rank.
  std::vector<fields> share(std::size_t count, const std::function<fields()>& say);

 private:
  bootstrap& line_;
  failing how_;
  std::optional<error> failure_;
};

}  // namespace odeon::detail
