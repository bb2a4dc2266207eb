#include "placement.hpp"

#include <algorithm>

namespace kv {

int first_living(int rank, int ranks, const std::vector<int>& lost) {
  while (std::ranges::binary_search(lost, rank % ranks)) ++rank;
  return rank % ranks;
}

int backup_for(int primary, const std::vector<int>& hosts, const std::vector<int>& lost) {
  std::map<int, std::vector<int>> living_by_host;
  for (int rank = 0; const int host : hosts) {
    if (!std::ranges::binary_search(lost, rank)) living_by_host[host].push_back(rank);
    ++rank;
  }
  const auto own = living_by_host.find(hosts.at(static_cast<std::size_t>(primary)));
  const auto next =
      std::next(own) != living_by_host.end() ? std::next(own) : living_by_host.begin();
  // The ranks of one host spread their copies over those of the next.
  const auto place =
      static_cast<std::size_t>(std::ranges::find(own->second, primary) - own->second.begin());
  const int backup = next->second[(place + (next == own ? 1 : 0)) % next->second.size()];
  return backup != primary ? backup : -1;
}

std::vector<int> witnesses_for(int primary, int backup, int ranks, const std::vector<int>& lost) {
  const std::ptrdiff_t majority = ((ranks - std::ssize(lost)) / 2) + 1;
  std::vector<int> chosen;
  for (int rank = primary; 2 + std::ssize(chosen) < majority;) {
    rank = first_living(rank + 1, ranks, lost);
    if (rank != backup) chosen.push_back(rank);
  }
  return chosen;
}

std::vector<int> choose_primaries(int ranks, const std::map<int, report>& by_rank) {
  std::vector<int> primaries(static_cast<std::size_t>(ranks));
  for (int shard = 0; int& each : primaries)
    each = first_living(shard++, ranks, by_rank.begin()->second.lost);
  for (const auto role : {&report::backup_of, &report::primary_of})
    for (const auto& [rank, said] : by_rank)
      for (const int shard : said.*role) primaries.at(static_cast<std::size_t>(shard)) = rank;
  return primaries;
}

}  // namespace kv
