#pragma once

#include <cstddef>
#include <optional>

#include "odeon/runtime/detail/collectives/plan.hpp"

namespace odeon::detail {

/// A scan in the steps of a `plan`. Its owner keeps the values in numbered registers, and has the
/// calls `copy(to, from)` and `combine(to, left, right)` on them.
class prefix_steps {
 public:
  /// The owner fills these two: with this rank's value, and with what a step has received.
  static constexpr std::size_t own = 0;
  static constexpr std::size_t theirs = 1;
  /// Of all the ranks before this one that it has heard of, and in the end the result.
  static constexpr std::size_t prefix = 2;

  static std::size_t count_registers(const plan& layout) noexcept {
    return first_total + layout.steps().size();
  }

  explicit prefix_steps(const plan& layout) noexcept : size_{layout.size()} {}

  /// The register that a step sends, if any. Nobody needs a total that includes the last rank.
  std::optional<std::size_t> prepare(const plan::step& at, auto& registers) {
    if (at.which != plan::way::to_child)
      return at.ours.end != size_ ? std::optional{total_} : std::nullopt;
    const std::size_t before_child = --children_ == 0 ? own : first_total + children_ - 1;
    if (!has_prefix_) return before_child;
    registers.combine(theirs, prefix, before_child);
    return theirs;
  }

  [[nodiscard]] bool receives_in(const plan::step& at) const noexcept {
    return at.which == plan::way::from_parent || at.theirs.end != size_;
  }

  void absorb(const plan::step& at, auto& registers) {
    if (at.which == plan::way::from_child) ++children_;
    if (!receives_in(at)) return;
    const bool is_lower = at.theirs.first < at.ours.first;
    if (is_lower) {
      has_prefix_ ? registers.combine(prefix, theirs, prefix) : registers.copy(prefix, theirs);
      has_prefix_ = true;
    }
    if (at.which == plan::way::from_parent || at.ours.end == size_) return;
    // The total after each child is kept, since it is part of the next child's prefix.
    const std::size_t next = first_total + children_ - (at.which == plan::way::from_child ? 1 : 0);
    is_lower ? registers.combine(next, theirs, total_) : registers.combine(next, total_, theirs);
    total_ = next;
  }

  /// The register with the result. The first rank has none in an exclusive scan.
  std::optional<std::size_t> conclude(bool is_inclusive, auto& registers) const {
    if (!has_prefix_) return is_inclusive ? std::optional{own} : std::nullopt;
    if (is_inclusive) registers.combine(prefix, prefix, own);
    return prefix;
  }

 private:
  static constexpr std::size_t first_total = 3;

  int size_;
  /// Of all the ranks that it has heard of.
  std::size_t total_ = own;
  std::size_t children_ = 0;
  bool has_prefix_ = false;
};

}  // namespace odeon::detail
