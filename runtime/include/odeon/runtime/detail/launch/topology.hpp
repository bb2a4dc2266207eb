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

/// Where an RDMA device is plugged in.
struct nic {
  std::string name;
  /// The CPUs of each part of the host that holds it, smallest first. Empty for a NIC that hwloc
  /// cannot place, such as soft-RoCE.
  std::vector<cpu_list> surroundings;
};

/// Has hwloc walk the host's buses, which takes milliseconds. With fewer than two names there is
/// nothing to choose, and they are left unplaced.
std::vector<nic> locate_nics(const std::vector<std::string>& names);

/// The NUMA nodes of `cpus`, by the operating system's numbers. Any thread.
std::vector<int> nodes_of(const topology& host, const cpu_list& cpus);

/// For each of the `sets`, the places of the others: first those with which it shares the smallest
/// part of the host. Equals follow in a ring, so that they do not all start with the same one.
std::vector<std::vector<int>> by_nearness(const topology& host, const std::vector<cpu_list>& sets);

/// Makes pages that are still untouched prefer `nodes`, whichever process touches them first. It is
/// a hint: the kernel may refuse it, and takes other nodes once these are full. Any thread.
void prefer_nodes(const topology& host, const std::vector<int>& nodes, std::span<std::byte> pages);

}  // namespace odeon::detail
