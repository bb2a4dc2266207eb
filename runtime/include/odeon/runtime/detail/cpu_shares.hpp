#pragma once

#include <vector>

#include "odeon/runtime/config.hpp"
#include "odeon/runtime/detail/topology.hpp"

namespace odeon::detail {

/// Where one rank's workers run.
struct placement {
  /// For each worker, the CPUs that it is bound to. An empty list leaves it unbound.
  std::vector<cpu_list> worker_cpus;
  /// Whether the job has more threads than CPUs to run them here.
  bool oversubscribed = false;
};

/// The share of rank `index` among `ranks` that divide `host.allowed` between them. Every rank gets
/// as many workers as the others. No two workers share a CPU, and none share a core while another
/// of the rank's is free; if there are too few CPUs for that, none is bound.
placement share_of(const topology& host, int index, int ranks, const config& settings);

}  // namespace odeon::detail
