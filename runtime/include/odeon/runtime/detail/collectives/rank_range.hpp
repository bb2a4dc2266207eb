#pragma once

namespace odeon::detail {

/// Consecutive ranks of a team, from `first` to just before `end`.
struct rank_range {
  bool operator==(const rank_range&) const = default;

  [[nodiscard]] constexpr int size() const noexcept { return end - first; }
  [[nodiscard]] constexpr bool contains(int rank) const noexcept {
    return first <= rank && rank < end;
  }

  int first = 0;
  int end = 0;
};

}  // namespace odeon::detail
