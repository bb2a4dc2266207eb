#include "arrays/balance.hpp"

#include <algorithm>
#include <iterator>
#include <set>

namespace odeon::detail {

std::vector<element_load> even_out(std::span<const element_load> loads, int ranks) {
  // A load, and whose it is.
  using weighed = std::pair<std::int64_t, std::int64_t>;
  std::vector<std::int64_t> totals(static_cast<std::size_t>(ranks));
  std::int64_t sum = 0;
  for (const element_load& each : loads) {
    totals.at(static_cast<std::size_t>(each.rank)) += each.nanoseconds;
    sum += each.nanoseconds;
  }
  const std::int64_t mean = sum / ranks;
  const std::int64_t slack = mean / 50;
  std::vector<std::set<weighed>> spare(totals.size());
  for (const element_load& each : loads)
    if (const auto rank = static_cast<std::size_t>(each.rank); totals[rank] > mean + slack)
      spare[rank].emplace(each.nanoseconds, each.number);
  std::set<weighed> open;
  for (std::size_t rank = 0; rank < totals.size(); ++rank) open.emplace(totals[rank], rank);

  std::vector<element_load> moves;
  while (open.size() > 1 && open.rbegin()->first > mean + slack) {
    const auto [high, giver] = open.extract(std::prev(open.end())).value();
    const auto [low, taker] = *open.begin();
    std::set<weighed>& elements = spare[static_cast<std::size_t>(giver)];
    // The largest that takes neither past the mean, or else the smallest.
    auto chosen = elements.lower_bound({std::min(high - mean, mean - low) + slack + 1, -1});
    if (chosen != elements.begin()) --chosen;
    if (chosen == elements.end() || low + chosen->first + slack >= high) continue;
    const auto [load, number] = elements.extract(chosen).value();
    moves.push_back({number, taker, load});
    open.erase(open.begin());
    open.emplace(high - load, giver);
    open.emplace(low + load, taker);
  }
  return moves;
}

}  // namespace odeon::detail
