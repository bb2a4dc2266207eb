#include "collectives/plan.hpp"

#include <bit>

#include "collectives/binomial_tree.hpp"

namespace odeon::detail {

plan::plan(int rank, int size)
    : pairs_{size - static_cast<int>(std::bit_floor(static_cast<unsigned>(size)))} {
  if (size == 0) return;
  if (folded(rank)) {
    steps_.push_back({rank + 1, true, combine::replace});
    return;
  }
  const bool paired = rank < 2 * pairs_;
  if (paired) steps_.push_back({rank - 1, false, combine::theirs_first});
  for (int distance = 1; distance < size - pairs_; distance *= 2) {
    const int other = seat(rank) ^ distance;
    steps_.push_back({other < pairs_ ? 2 * other + 1 : other + pairs_, true,
                      other < seat(rank) ? combine::theirs_first : combine::ours_first});
  }
  if (paired) steps_.push_back({rank - 1, true, combine::nothing});
}

bool plan::leads_to(int from, int to, int goal) const noexcept {
  if (folded(from)) return goal != from;
  if (folded(to)) return goal == to;
  return ((seat(from) ^ seat(goal)) & (seat(from) ^ seat(to))) != 0;
}

/// The messages that carry a value form a binomial tree, from the root or towards it.
bool plan::carries_for_root(const collective_signature& call, int from, int to) const noexcept {
  const bool outwards = call.kind == collective_kind::broadcast;
  if (folded(from)) return !outwards || from == call.root;
  if (folded(to)) return outwards != (to == call.root);
  const int sender = seat(from) ^ seat(call.root);
  const int receiver = seat(to) ^ seat(call.root);
  return outwards ? binomial_tree::mirrored_parent_of(receiver) == sender
                  : binomial_tree::parent_of(sender) == receiver;
}

}  // namespace odeon::detail
