#pragma once

#include <string>
#include <vector>

#include "odeon/fabric/result.hpp"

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
};

/// Asks hwloc, and so follows `HWLOC_SYNTHETIC` and `HWLOC_XMLFILE`.
result<topology> read_topology();

}  // namespace odeon::detail
