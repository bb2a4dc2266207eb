#pragma once

// The runtime's trees over ranks. The nodes of each are the places 0 to size - 1.

#include <vector>

#include "odeon/runtime/detail/collectives/rank_range.hpp"

/// For short messages. Its root is 0. A place has at most log2(size) children, and is at most that
/// far from the root.
namespace odeon::detail::binomial_tree {

/// Clears the lowest bit, so a subtree is a range of places. The root is its own parent.
constexpr int parent_of(int place) noexcept {
  return place & (place - 1);
}

/// In rising order, which is also that of their distance from `place`.
inline std::vector<int> children_of(int place, int size) {
  std::vector<int> children;
  for (int bit = 1; (place & bit) == 0 && place + bit < size; bit *= 2)
    children.push_back(place + bit);
  return children;
}

constexpr rank_range subtree_of(int place, int size) noexcept {
  const int end = place + (place & -place);
  return {place, place == 0 || end > size ? size : end};
}

}  // namespace odeon::detail::binomial_tree

/// For long messages, which a place passes on at most twice. Each subtree is a range of places,
/// with its root in the middle.
namespace odeon::detail::binary_tree {

/// -1 for an empty range.
constexpr int root_of(rank_range subtree) noexcept {
  return subtree.size() == 0 ? -1 : subtree.first + subtree.size() / 2;
}

/// -1 stands for a place that is not there.
struct node {
  int parent;
  int left;
  int right;
  rank_range subtree;
};

constexpr node node_of(int place, rank_range subtree) noexcept {
  int parent = -1;
  for (int root = root_of(subtree); root != place; root = root_of(subtree)) {
    parent = root;
    subtree = place < root ? rank_range{subtree.first, root} : rank_range{root + 1, subtree.end};
  }
  return {parent, root_of({subtree.first, place}), root_of({place + 1, subtree.end}), subtree};
}

}  // namespace odeon::detail::binary_tree

/// For reducing an array by recursive halving, with any number of places. The places are its
/// leaves. Those of a subtree share the array in equal slices, which go in turn to its two halves.
/// So a place's slice in a subtree lies inside its slice in its own half.
namespace odeon::detail::halving_tree {

constexpr rank_range lower_half(rank_range subtree) noexcept {
  return {subtree.first, subtree.end - subtree.size() / 2};
}

constexpr rank_range upper_half(rank_range subtree) noexcept {
  return {subtree.end - subtree.size() / 2, subtree.end};
}

constexpr rank_range half_with(int place, rank_range subtree) noexcept {
  return lower_half(subtree).contains(place) ? lower_half(subtree) : upper_half(subtree);
}

constexpr rank_range half_without(int place, rank_range subtree) noexcept {
  return lower_half(subtree).contains(place) ? upper_half(subtree) : lower_half(subtree);
}

constexpr int slice_of(int place, rank_range subtree) noexcept {
  int slice = 0;
  for (int bit = 1; subtree.size() > 1; bit *= 2, subtree = half_with(place, subtree))
    if (upper_half(subtree).contains(place)) slice += bit;
  return slice;
}

constexpr int owner_of(int slice, rank_range subtree) noexcept {
  for (; subtree.size() > 1; slice /= 2)
    subtree = slice % 2 == 0 ? lower_half(subtree) : upper_half(subtree);
  return subtree.first;
}

}  // namespace odeon::detail::halving_tree
