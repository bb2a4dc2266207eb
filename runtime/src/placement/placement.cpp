#include "placement/placement.hpp"

#include <algorithm>
#include <set>

namespace odeon::detail {

result<placement> place(const job_shape& job, const config& settings) {
  const result<topology> host = read_topology();
  if (!host) return host.error();
  return place(*host, job, settings);
}

placement place(const topology& host, const job_shape& job, const config& settings) {
  const std::vector<cpu_list>& sets = job.local_cpus;
  if (sets.empty()) return share_of(host, job.local_rank, job.local_size, settings);

  const auto mine = sets.begin() + job.local_rank;
  placement share = share_of(host, static_cast<int>(std::count(sets.begin(), mine, *mine)),
                             static_cast<int>(std::ranges::count(sets, *mine)), settings);

  // Sets that overlap without being equal can each be large enough, and their union too small.
  std::set<int> all;
  for (const cpu_list& cpus : sets) all.insert(cpus.begin(), cpus.end());
  if (sets.size() * static_cast<std::size_t>(std::max(1, settings.workers)) > all.size())
    return {std::vector<cpu_list>(share.worker_cpus.size()), true};
  return share;
}

}  // namespace odeon::detail
