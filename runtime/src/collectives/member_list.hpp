#pragma once

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

namespace odeon::detail {

/// A team's ranks in the job, by their place in the team. The places also form a binomial tree,
/// whose root is the first.
class member_list {
 public:
  member_list() = default;
  /// `ranks` is empty for the whole job in its own order, which then takes no memory.
  member_list(int size, std::vector<int> ranks) : size_{size}, ranks_{std::move(ranks)} {}

  [[nodiscard]] int size() const noexcept { return size_; }
  [[nodiscard]] int at(int place) const noexcept {
    return ranks_.empty() ? place : ranks_[static_cast<std::size_t>(place)];
  }
  [[nodiscard]] auto all() const noexcept {
    return std::views::iota(0, size_) |
           std::views::transform([this](int place) { return at(place); });
  }

  [[nodiscard]] int place_of(int member) const noexcept {
    if (ranks_.empty()) return member;
    return static_cast<int>(std::ranges::find(ranks_, member) - ranks_.begin());
  }
  [[nodiscard]] bool contains(int rank) const noexcept {
    return rank >= 0 && place_of(rank) < size_;
  }

  /// The root is its own.
  [[nodiscard]] int parent_of(int member) const noexcept {
    const int place = place_of(member);
    return at(place & (place - 1));
  }
  [[nodiscard]] std::vector<int> children_of(int member) const {
    const int place = place_of(member);
    std::vector<int> children;
    for (int bit = 1; (place & bit) == 0 && place + bit < size_; bit *= 2)
      children.push_back(at(place + bit));
    return children;
  }

 private:
  int size_ = 0;
  std::vector<int> ranks_;
};

}  // namespace odeon::detail
