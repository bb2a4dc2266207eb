#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <vector>

#include "odeon/runtime/detail/collectives/rank_range.hpp"

namespace odeon::detail {

/// Whom one member of a team talks to in the steps of a collective. Any thread may read it.
///
/// Consecutive members on one host form a group, and its first member speaks for it. In a team on
/// one host, each member is a group. The groups take a power of two of seats, so some seats have
/// two. Values gather along a tree in each seat, cross between the seats by recursive doubling, and
/// return along the tree.
///
/// Every kind of collective takes the same steps, so members that disagree still meet and find out.
/// No pair exchanges more than one message each way.
class plan {
 public:
  enum class way : std::uint8_t { from_child, to_parent, exchange, from_parent, to_child };

  struct step {
    [[nodiscard]] bool sends() const noexcept {
      return which != way::from_child && which != way::from_parent;
    }
    [[nodiscard]] bool receives() const noexcept {
      return which != way::to_parent && which != way::to_child;
    }

    way which;
    int peer;
    /// The members that this one has heard of before the step, and those that the peer has.
    rank_range ours;
    rank_range theirs;
    /// Of an exchange: the bit in which the two seats differ.
    int distance = 0;
    bool is_on_this_host = false;
  };

  /// `host_of` takes a rank in the team.
  plan(int rank, int size, const std::function<std::uint64_t(int)>& host_of);

  [[nodiscard]] int rank() const noexcept { return rank_; }
  [[nodiscard]] int size() const noexcept { return size_; }
  [[nodiscard]] const std::vector<step>& steps() const noexcept { return steps_; }

  [[nodiscard]] int groups() const noexcept { return groups_; }
  [[nodiscard]] int group_of(int member) const noexcept;
  [[nodiscard]] rank_range members_of(int group) const noexcept {
    return {start_of(group), start_of(group + 1)};
  }

  /// Whether the message that a step sends, or the one that it receives, lies on the way of a value
  /// from that root.
  [[nodiscard]] static bool sends_from(const step& at, int root) noexcept {
    return at.ours.contains(root) && !at.theirs.contains(root);
  }
  [[nodiscard]] static bool receives_from(const step& at, int root) noexcept {
    return at.theirs.contains(root) && !at.ours.contains(root);
  }
  /// Whether it lies on the way of values to that root. They always climb their seat's tree first.
  [[nodiscard]] bool sends_toward(const step& at, int root) const noexcept;
  [[nodiscard]] bool receives_toward(const step& at, int root) const noexcept;

  /// Whether a parcel for `goal` goes in the message that a step sends.
  [[nodiscard]] bool leads_to(const step& at, int goal) const noexcept;
  /// The most parcels in one message, if each member has one for each.
  [[nodiscard]] std::uint64_t most_parcels() const noexcept { return most_parcels_; }

  // A reduction by value is grouped as in a team on one host, wherever its members are. So a range
  // of members may have several partial results: one for each of the subtrees that make it up.

  /// Whether each range in a step has only one.
  [[nodiscard]] bool is_flat() const noexcept { return starts_.empty(); }
  [[nodiscard]] std::size_t count_partials(rank_range members) const noexcept;
  /// For the partial results of both ranges of a step, in rank order. `merge(i)` must combine
  /// those at i and i + 1 into one.
  void merge_partials(const step& at, const std::function<void(std::size_t)>& merge) const;

 private:
  [[nodiscard]] int start_of(int group) const noexcept {
    return starts_.empty() ? group : starts_[static_cast<std::size_t>(group)];
  }
  [[nodiscard]] int seat_of(int member) const noexcept;
  [[nodiscard]] rank_range members_in_seats(int first, int count) const noexcept;
  void add_steps();

  int rank_;
  int size_;
  /// The first member of each group, and then the team's size. Empty if each member is a group.
  std::vector<int> starts_;
  int groups_;
  int seat_ = 0;
  std::uint64_t most_parcels_ = 0;
  std::vector<step> steps_;
};

}  // namespace odeon::detail
