#include "odeon/runtime/detail/collectives/plan.hpp"

#include <algorithm>
#include <bit>
#include <ranges>

#include "collectives/trees.hpp"

namespace odeon::detail {
namespace {

/// Puts some units on a power of two of seats. The first seats take two.
class seating {
 public:
  explicit seating(int units) noexcept
      : seats_{static_cast<int>(std::bit_floor(static_cast<unsigned>(units)))},
        pairs_{units - seats_} {}

  [[nodiscard]] int seats() const noexcept { return seats_; }
  [[nodiscard]] int seat_of(int unit) const noexcept {
    return unit < 2 * pairs_ ? unit / 2 : unit - pairs_;
  }
  [[nodiscard]] int first_in(int seat) const noexcept { return seat + std::min(seat, pairs_); }

  /// The end of the largest subtree of the recursive doubling that starts a range of units.
  [[nodiscard]] int subtree_end(rank_range units) const noexcept {
    const int seat = seat_of(units.first);
    int end = units.first + 1;
    if (first_in(seat) != units.first) return end;
    for (int width = 1; seat % width == 0 && first_in(seat + width) <= units.end; width *= 2)
      end = first_in(seat + width);
    return end;
  }

 private:
  int seats_;
  int pairs_;
};

}  // namespace

plan::plan(int rank, int size, const std::function<std::uint64_t(int)>& host_of)
    : rank_{rank}, size_{size}, groups_{size} {
  if (size == 0) return;
  std::vector<int> starts{0};
  for (int member = 1; member < size; ++member)
    if (host_of(member) != host_of(member - 1)) starts.push_back(member);
  if (const auto found = static_cast<int>(starts.size()); found != 1 && found != size) {
    groups_ = found;
    starts.push_back(size);
    starts_.assign(starts.begin(), starts.end());
  }
  seat_ = seat_of(rank);
  const int seats = seating{groups_}.seats();
  for (int seat = 0; seat < seats; ++seat) {
    const auto width = static_cast<std::uint64_t>(members_in_seats(seat, 1).size());
    most_parcels_ = std::max(most_parcels_, width * width * static_cast<std::uint64_t>(seats));
  }
  add_steps();
  for (step& each : steps_) each.is_on_this_host = host_of(each.peer) == host_of(rank);
}

void plan::add_steps() {
  const rank_range everyone{0, size_};
  const rank_range seat = members_in_seats(seat_, 1);
  const rank_range group = members_of(group_of(rank_));
  const int place = rank_ - group.first;
  rank_range heard{rank_, rank_ + 1};
  const auto hear_child = [&](int end) {
    steps_.push_back({way::from_child, heard.end, heard, {heard.end, end}});
    heard.end = end;
  };
  for (const int child : binomial_tree::children_of(place, group.size()))
    hear_child(group.first + binomial_tree::subtree_of(child, group.size()).end);
  if (rank_ == seat.first && heard != seat) hear_child(seat.end);
  const std::vector<step> children = steps_;

  if (rank_ != seat.first) {
    const int parent = place == 0 ? seat.first : group.first + binomial_tree::parent_of(place);
    steps_.push_back({way::to_parent, parent, heard, {parent, rank_}});
    steps_.push_back({way::from_parent, parent, heard, everyone});
  } else {
    for (int distance = 1; distance < seating{groups_}.seats(); distance *= 2) {
      const int other = seat_ ^ distance;
      steps_.push_back({way::exchange, members_in_seats(other, 1).first,
                        members_in_seats(seat_ & -distance, distance),
                        members_in_seats(other & -distance, distance), distance});
    }
  }
  for (const step& child : std::views::reverse(children))
    steps_.push_back({way::to_child, child.peer, everyone, child.theirs});
}

int plan::group_of(int member) const noexcept {
  if (starts_.empty()) return member;
  return static_cast<int>(std::ranges::upper_bound(starts_, member) - starts_.begin()) - 1;
}

int plan::seat_of(int member) const noexcept {
  return seating{groups_}.seat_of(group_of(member));
}

rank_range plan::members_in_seats(int first, int count) const noexcept {
  const seating table{groups_};
  return {start_of(table.first_in(first)), start_of(table.first_in(first + count))};
}

bool plan::sends_toward(const step& at, int root) const noexcept {
  if (at.which == way::to_child) return at.theirs.contains(root);
  return at.which == way::to_parent ||
         ((seat_ ^ seat_of(root)) & (2 * at.distance - 1)) == at.distance;
}

bool plan::receives_toward(const step& at, int root) const noexcept {
  if (at.which == way::from_parent) return at.ours.contains(root);
  return at.which == way::from_child || ((seat_ ^ seat_of(root)) & (2 * at.distance - 1)) == 0;
}

bool plan::leads_to(const step& at, int goal) const noexcept {
  if (at.which == way::to_parent) return !at.ours.contains(goal);
  if (at.which == way::to_child) return at.theirs.contains(goal);
  return ((seat_ ^ seat_of(goal)) & at.distance) != 0;
}

std::size_t plan::count_partials(rank_range members) const noexcept {
  std::size_t count = 0;
  for (; members.size() != 0; members.first = seating{size_}.subtree_end(members)) ++count;
  return count;
}

void plan::merge_partials(const step& at, const std::function<void(std::size_t)>& merge) const {
  const seating table{size_};
  const bool ours_first = at.ours.first < at.theirs.first;
  std::vector<int> starts;
  for (rank_range rest : {ours_first ? at.ours : at.theirs, ours_first ? at.theirs : at.ours}) {
    while (rest.size() != 0) {
      starts.push_back(rest.first);
      rest.first = table.subtree_end(rest);
      // Two subtrees that make up a third are its halves.
      while (starts.size() > 1 &&
             table.subtree_end({starts[starts.size() - 2], rest.first}) == rest.first) {
        starts.pop_back();
        merge(starts.size() - 1);
      }
    }
  }
}

}  // namespace odeon::detail
