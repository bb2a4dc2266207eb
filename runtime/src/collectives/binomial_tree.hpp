#pragma once

#include <bit>
#include <vector>

/// The runtime's one tree over ranks. Its nodes are the places 0 to size - 1, and its root is 0. A
/// place has at most log2(size) children, and is at most that far from the root.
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

/// The parent in the tree's mirror image, which clears the highest bit. When the distance doubles
/// at each step, values gather along the tree and spread along its mirror image.
constexpr int mirrored_parent_of(int place) noexcept {
  return place - static_cast<int>(std::bit_floor(static_cast<unsigned>(place)));
}

}  // namespace odeon::detail::binomial_tree
