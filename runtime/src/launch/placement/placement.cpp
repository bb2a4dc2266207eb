#include "launch/placement/placement.hpp"

#include <algorithm>
#include <set>

namespace odeon::detail {

placement place_rank(const topology& host, const job_shape& job, const config& settings) {
  const std::vector<cpu_list>& sets = job.local_cpus;
  if (sets.empty()) return share_of(host, job.local_rank, job.local_size, settings);

  const auto mine = sets.begin() + job.local_rank;
  placement share = share_of(host, static_cast<int>(std::count(sets.begin(), mine, *mine)),
                             static_cast<int>(std::ranges::count(sets, *mine)), settings);

  // Sets that overlap without being equal can each be large enough, and their union too small.
  std::set<int> all;
  for (const cpu_list& cpus : sets) all.insert(cpus.begin(), cpus.end());
  const int threads = std::max(1, settings.workers) + (settings.scheduler == "dedicated" ? 1 : 0);
  if (std::ssize(sets) * threads > std::ssize(all))
    return unbound(host, share.worker_cpus.size(), true);
  return share;
}

placement place_embedded(const topology& host, const job_shape& job, config settings) {
  ++settings.workers;
  placement share = place_rank(host, job, settings);
  share.worker_cpus.erase(share.worker_cpus.begin());
  share.cpus = host.allowed;
  return share;
}

cpu_list cpus_near(const topology& host, const std::vector<int>& nodes) {
  cpu_list near = host.allowed;
  if (host.numa_nodes > 1)
    std::erase_if(near,
                  [&](int cpu) { return !std::ranges::includes(nodes, nodes_of(host, {cpu})); });
  return near;
}

std::function<void(std::span<std::byte>)> localiser(const topology& host, const cpu_list& cpus) {
  if (host.numa_nodes <= 1) return [](std::span<std::byte>) {};
  return [host, cpus](std::span<std::byte> pages) {
    // A rank that spans every node does best with a page beside the thread that first touches it.
    const std::vector<int> nodes = nodes_of(host, cpus);
    if (std::ssize(nodes) < host.numa_nodes) prefer_nodes(host, nodes, pages);
  };
}

}  // namespace odeon::detail
