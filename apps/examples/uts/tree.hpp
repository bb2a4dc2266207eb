#pragma once

// The trees of the Unbalanced Tree Search benchmark, by Olivier et al. (LCPC 2006). A node's hash
// decides its children, so a tree takes no memory and cannot be divided in advance.

#include <nettle/sha1.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>
#include <span>

namespace uts {

struct node {
  std::array<std::uint8_t, SHA1_DIGEST_SIZE> state;
  std::int32_t depth;
  std::int32_t children;
};

struct census {
  bool operator==(const census&) const = default;

  void count(const node& found) noexcept {
    ++nodes;
    leaves += found.children == 0 ? 1 : 0;
    depth = std::max<std::int64_t>(depth, found.depth);
  }

  friend census operator+(const census& one, const census& other) noexcept {
    return {one.nodes + other.nodes, std::max(one.depth, other.depth), one.leaves + other.leaves};
  }

  std::int64_t nodes = 0;
  std::int64_t depth = 0;
  std::int64_t leaves = 0;
};

struct tree {
  [[nodiscard]] node root() const noexcept {
    const std::array<std::uint8_t, 16> zeros{};
    return derive(zeros, seed, 0);
  }

  [[nodiscard]] node child(const node& parent, std::int32_t number) const noexcept {
    return derive(parent.state, static_cast<std::uint32_t>(number), parent.depth + 1);
  }

  /// Binomial: the root has `branching` children, and any other node `many` by `chance`, or none.
  /// Geometric: above `depth`, a node has `branching` children on average.
  bool is_geometric = true;
  double branching = 4;
  std::int32_t depth = 6;
  double chance = 0.234375;
  std::int32_t many = 4;
  std::uint32_t seed = 0;

 private:
  template <std::size_t Size>
  [[nodiscard]] node derive(const std::array<std::uint8_t, Size>& start, std::uint32_t number,
                            std::int32_t level) const noexcept {
    std::array<std::uint8_t, Size + 4> text;
    std::ranges::copy(start, text.begin());
    for (std::size_t place = 0; place < 4; ++place)
      text[Size + place] = static_cast<std::uint8_t>(number >> (24 - 8 * place));
    node made;
    sha1_ctx hash;
    sha1_init(&hash);
    sha1_update(&hash, text.size(), text.data());
    sha1_digest(&hash, made.state.size(), made.state.data());
    made.depth = level;
    made.children = children_of(made);
    return made;
  }

  [[nodiscard]] std::int32_t children_of(const node& made) const noexcept {
    std::uint32_t bits = 0;
    for (const std::uint8_t each : std::span{made.state}.last<4>()) bits = bits << 8 | each;
    const double uniform = (bits & 0x7fff'ffff) * 0x1p-31;
    if (!is_geometric)
      return made.depth == 0 ? static_cast<std::int32_t>(branching) : uniform < chance ? many : 0;
    if (made.depth >= depth) return 0;
    const double drawn = std::log(1 - uniform) / std::log(1 - 1 / (1 + branching));
    return static_cast<std::int32_t>(std::min(drawn, 100.0));
  }
};

/// The published tree T3, and what it holds.
inline constexpr tree t3{
    .is_geometric = false, .branching = 2000, .chance = 0.124875, .many = 8, .seed = 42};
inline constexpr census t3_census{4'112'897, 1572, 3'599'034};

}  // namespace uts
