#include "schedule.hpp"

#include <algorithm>
#include <map>

namespace odeon::selftest {
namespace {

/// A round-robin tournament by the circle method. With an odd number, one sits out each round.
std::vector<pairing> tournament(std::vector<int> players) {
  constexpr int nobody = -1;
  if (players.size() % 2 != 0) players.push_back(nobody);
  std::vector<pairing> rounds(players.size() - 1);
  for (pairing& each : rounds) {
    for (std::size_t seat = 0; seat < players.size() / 2; ++seat) {
      const auto [lower, higher] = std::minmax(players[seat], players[players.size() - 1 - seat]);
      if (lower != nobody) each.emplace_back(lower, higher);
    }
    std::ranges::sort(each);
    std::rotate(players.begin() + 1, players.end() - 1, players.end());
  }
  return rounds;
}

}  // namespace

std::vector<pairing> schedule(std::span<const std::uint64_t> host_of_rank) {
  if (host_of_rank.size() == 1) return {pairing{{0, 0}}};
  std::map<std::uint64_t, std::vector<int>> hosts;
  for (int rank = 0; const std::uint64_t host : host_of_rank) hosts[host].push_back(rank++);
  if (hosts.size() == 1) return tournament(hosts.begin()->second);

  std::vector<int> firsts;
  firsts.reserve(hosts.size());
  std::vector<pairing> within;
  for (const auto& [host, ranks] : hosts) {
    firsts.push_back(ranks.front());
    within.resize(std::max(within.size(), ranks.size() - 1));
    for (std::size_t other = 1; other < ranks.size(); ++other)
      within[other - 1].emplace_back(ranks.front(), ranks[other]);
  }
  std::vector<pairing> rounds = tournament(std::move(firsts));
  rounds.insert(rounds.end(), within.begin(), within.end());
  return rounds;
}

}  // namespace odeon::selftest
