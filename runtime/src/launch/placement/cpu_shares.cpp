#include "odeon/runtime/detail/launch/cpu_shares.hpp"

#include <algorithm>
#include <span>

namespace odeon::detail {
namespace {

using core_span = std::span<const cpu_list>;

/// Part `index` of `parts` runs whose lengths differ by one at most.
template <class T>
std::span<const T> slice(std::span<const T> all, std::size_t index, std::size_t parts) {
  const std::size_t first = index * all.size() / parts;
  return all.subspan(first, ((index + 1) * all.size() / parts) - first);
}

cpu_list cpus_of(core_span cores) {
  cpu_list cpus;
  for (const cpu_list& core : cores) cpus.insert(cpus.end(), core.begin(), core.end());
  return cpus;
}

/// The cores that have any of `cpus`, each with only those.
std::vector<cpu_list> restricted(core_span cores, std::span<const int> cpus) {
  std::vector<cpu_list> kept;
  for (cpu_list core : cores) {
    std::erase_if(core, [cpus](int cpu) { return std::ranges::find(cpus, cpu) == cpus.end(); });
    if (!core.empty()) kept.push_back(std::move(core));
  }
  return kept;
}

/// Whole cores if that gives every rank a CPU for each worker, and otherwise a run of CPUs.
std::vector<cpu_list> cores_of_rank(core_span cores, std::size_t index, std::size_t ranks,
                                    std::size_t workers) {
  bool whole = true;
  for (std::size_t rank = 0; rank < ranks; ++rank)
    whole = whole && cpus_of(slice(cores, rank, ranks)).size() >= workers;
  if (!whole) return restricted(cores, slice<int>(cpus_of(cores), index, ranks));
  const core_span mine = slice(cores, index, ranks);
  return {mine.begin(), mine.end()};
}

/// Spare cores are shared out too, so that small jobs on one host do not all crowd its first cores.
std::vector<cpu_list> spread_over_cores(core_span cores, std::size_t workers) {
  std::vector<cpu_list> bound;
  for (std::size_t worker = 0; worker < workers; ++worker) {
    bound.push_back(cpus_of(slice(cores, worker, workers)));
    std::ranges::sort(bound.back());
  }
  return bound;
}

/// Takes every core's first CPU, then every core's second, and so on.
std::vector<cpu_list> spread_over_cpus(core_span cores, std::size_t workers) {
  std::vector<cpu_list> bound;
  for (std::size_t sibling = 0; bound.size() < workers; ++sibling)
    for (const cpu_list& core : cores)
      if (sibling < core.size() && bound.size() < workers) bound.push_back({core[sibling]});
  return bound;
}

/// A dedicated scheduler comes last.
std::vector<cpu_list> spread(core_span cores, std::size_t workers, bool dedicated) {
  const std::size_t threads = workers + (dedicated ? 1 : 0);
  if (threads > cores.size()) return spread_over_cpus(cores, threads);
  if (!dedicated) return spread_over_cores(cores, workers);
  std::vector<cpu_list> bound = spread_over_cores(cores.first(cores.size() - 1), workers);
  bound.push_back({cores.back().front()});
  return bound;
}

}  // namespace

placement share_of(const topology& host, int index, int ranks, const config& settings) {
  check(index >= 0 && index < ranks, "a rank is one of those that share its CPUs");
  const auto sharers = static_cast<std::size_t>(ranks);
  const std::vector<cpu_list> cores = restricted(host.cores, host.allowed);
  const bool dedicated = settings.scheduler == "dedicated";
  const std::size_t others = dedicated ? 1 : 0;
  const std::size_t workers = settings.workers > 0
                                  ? static_cast<std::size_t>(settings.workers)
                                  : std::max(1 + others, cores.size() / sharers) - others;
  const std::size_t threads = workers + others;

  const bool oversubscribed = sharers * threads > cpus_of(cores).size();
  if (oversubscribed || !settings.bind) return unbound(host, workers, oversubscribed);

  const auto mine = cores_of_rank(cores, static_cast<std::size_t>(index), sharers, threads);
  placement share{.worker_cpus = spread(mine, workers, dedicated)};
  share.cpus = cpus_of(share.worker_cpus);
  std::ranges::sort(share.cpus);
  if (dedicated) {
    share.scheduler_cpu = std::move(share.worker_cpus.back());
    share.worker_cpus.pop_back();
  }
  return share;
}

placement unbound(const topology& host, std::size_t workers, bool oversubscribed) {
  return {.worker_cpus = std::vector<cpu_list>(workers),
          .oversubscribed = oversubscribed,
          .cpus = host.allowed};
}

}  // namespace odeon::detail
