#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <string>
#include <vector>

#include "odeon/fabric/result.hpp"

struct hwloc_topology;

namespace odeon::detail {

/// The operating system's numbers of some CPUs, which are hardware threads.
using cpu_list = std::vector<int>;

/// This host's processors.
struct topology {
  std::string model;
  int packages = 0;
  int numa_nodes = 0;
  /// Each core's CPUs. Cores that share a package or memory are next to each other.
  std::vector<cpu_list> cores;
  /// The CPUs that the calling thread may use, sorted.
  cpu_list allowed;
  /// What all this was read from.
  std::shared_ptr<hwloc_topology> source;
};

/// Asks hwloc, and so follows `HWLOC_SYNTHETIC` and `HWLOC_XMLFILE`. It is quickest before the
/// process has started a thread.
result<topology> read_topology();

/// The NUMA nodes of `cpus`, by the operating system's numbers. Any thread.
std::vector<int> nodes_of(const topology& host, const cpu_list& cpus);

/// Makes pages that are still untouched prefer `nodes`, whichever process touches them first. It is
/// a hint: the kernel may refuse it, and takes other nodes once these are full. Any thread.
void prefer_nodes(const topology& host, const std::vector<int>& nodes, std::span<std::byte> pages);

}  // namespace odeon::detail
