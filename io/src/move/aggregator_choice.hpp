#pragma once

#include <algorithm>
#include <cstdint>
#include <map>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

namespace odeon::io::detail {

/// A rank's host and NUMA node.
using locality = std::pair<std::uint64_t, int>;

/// That many of the ranks, or for 0 one on each NUMA node. Every host gets one before any gets a
/// second, and so does every node of a host. Only a rank that `opens_file` is chosen.
inline std::vector<int> choose_aggregators(std::span<const locality> ranks,
                                           const std::vector<bool>& opens_file, int wanted) {
  std::map<locality, std::pair<int, int>> nodes;
  std::map<std::uint64_t, int> nodes_of_host;
  std::vector<std::tuple<int, int, int>> order;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    if (!opens_file[rank]) continue;
    const locality& each = ranks[rank];
    const auto [node, is_new] = nodes.try_emplace(each, 0, nodes_of_host[each.first]);
    if (is_new) ++nodes_of_host[each.first];
    order.emplace_back(node->second.first++, node->second.second, static_cast<int>(rank));
  }
  std::ranges::sort(order);
  order.resize(
      std::min(order.size(), wanted != 0 ? static_cast<std::size_t>(wanted) : nodes.size()));
  std::vector<int> chosen;
  chosen.reserve(order.size());
  for (const auto& [within_node, within_host, rank] : order) chosen.push_back(rank);
  return chosen;
}

}  // namespace odeon::io::detail
