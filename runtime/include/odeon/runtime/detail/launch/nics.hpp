#pragma once

#include <span>
#include <string>
#include <vector>

#include "odeon/runtime/detail/launch/topology.hpp"

namespace odeon::detail {

/// RDMA devices, as in `mlx5_0`.
using nic_names = std::vector<std::string>;

/// The NICs with an active InfiniBand port, or if there is none, those with an active RoCE port:
/// one kind cannot reach the other. They are sorted.
nic_names active_nics(const std::string& folder = "/sys/class/infiniband");

/// Those of `nics` that are nearest to `cpus`, all equally so.
nic_names nearest_nics(std::span<const nic> nics, const cpu_list& cpus);

/// Gives each of a host's ranks one of its nearest NICs, so that they have even loads. A rank that
/// has none gets an empty name.
nic_names share_out(std::span<const nic_names> nearest_by_rank);

}  // namespace odeon::detail
