#pragma once

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

#include "collectives/trees.hpp"

namespace odeon::detail {

/// A team's ranks in the job, by their place in the team. The places also form the
/// `binomial_tree`.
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
    return at(binomial_tree::parent_of(place_of(member)));
  }
  [[nodiscard]] std::vector<int> children_of(int member) const {
    std::vector<int> children = binomial_tree::children_of(place_of(member), size_);
    for (int& child : children) child = at(child);
    return children;
  }

 private:
  int size_ = 0;
  std::vector<int> ranks_;
};

}  // namespace odeon::detail
