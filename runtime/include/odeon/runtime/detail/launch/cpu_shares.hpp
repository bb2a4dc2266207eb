#pragma once

#include <vector>

#include "odeon/runtime/config.hpp"
#include "odeon/runtime/detail/launch/topology.hpp"

namespace odeon::detail {

/// Where one rank's threads run.
struct placement {
  /// For each worker, the CPUs that it is bound to. An empty list leaves it unbound.
  std::vector<cpu_list> worker_cpus;
  /// Whether the job has more threads than CPUs to run them here.
  bool oversubscribed = false;
  /// The one CPU of a dedicated scheduler. Empty if there is none, or it is unbound.
  cpu_list scheduler_cpu{};
  /// All that its threads may run on, sorted. Its memory and its NIC should be near these.
  cpu_list cpus{};
};

/// The share of rank `index` among `ranks` that divide `host.allowed` between them. Every rank gets
/// as many workers as the others. No two workers share a CPU, and none share a core while another
/// of the rank's is free; if there are too few CPUs for that, none is bound. A dedicated
/// scheduler counts as one more worker, and has one core at most.
placement share_of(const topology& host, int index, int ranks, const config& settings);

/// Leaves every thread free to run on any of `host.allowed`.
placement unbound(const topology& host, std::size_t workers, bool oversubscribed);

}  // namespace odeon::detail
