#include "odeon/runtime/detail/launch/nics.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <limits>
#include <map>
#include <numeric>
#include <set>

namespace odeon::detail {
namespace {

std::string first_line(const std::filesystem::path& path) {
  std::string line;
  std::getline(std::ifstream{path}, line);
  return line;
}

/// For each CPU, the size of the smallest part of the host that holds both it and the NIC.
std::size_t distance(const nic& to, const cpu_list& cpus) {
  std::size_t sum = 0;
  for (const int cpu : cpus) {
    const auto shared = std::ranges::find_if(to.surroundings, [cpu](const cpu_list& part) {
      return std::ranges::binary_search(part, cpu);
    });
    if (shared == to.surroundings.end()) return std::numeric_limits<std::size_t>::max();
    sum += shared->size();
  }
  return sum;
}

}  // namespace

nic_names active_nics(const std::string& folder) {
  using std::filesystem::directory_iterator;
  std::map<std::string, std::set<std::string>> by_link_layer;
  std::error_code absent;
  for (const auto& device : directory_iterator{folder, absent}) {
    // Switches and iWARP NICs are listed too.
    if (first_line(device.path() / "node_type") != "1: CA") continue;
    for (const auto& port : directory_iterator{device.path() / "ports", absent})
      if (first_line(port.path() / "state") == "4: ACTIVE")
        by_link_layer[first_line(port.path() / "link_layer")].insert(device.path().filename());
  }
  const auto& best =
      by_link_layer[by_link_layer.contains("InfiniBand") ? "InfiniBand" : "Ethernet"];
  return {best.begin(), best.end()};
}

nic_names nearest_nics(std::span<const nic> nics, const cpu_list& cpus) {
  std::map<std::size_t, nic_names> by_distance;
  for (const nic& each : nics) by_distance[distance(each, cpus)].push_back(each.name);
  return by_distance.empty() ? nic_names{} : by_distance.begin()->second;
}

nic_names share_out(std::span<const nic_names> nearest_by_rank) {
  // Ranks with little choice go first, so that the others can avoid their NICs.
  std::vector<std::size_t> order(nearest_by_rank.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(
      order, {}, [&](std::size_t rank) { return std::pair{nearest_by_rank[rank].size(), rank}; });

  nic_names chosen(order.size());
  std::map<std::string, int> load;
  for (const std::size_t rank : order) {
    if (nearest_by_rank[rank].empty()) continue;
    chosen[rank] = *std::ranges::min_element(nearest_by_rank[rank], {},
                                             [&](const std::string& name) { return load[name]; });
    ++load[chosen[rank]];
  }
  return chosen;
}

}  // namespace odeon::detail
