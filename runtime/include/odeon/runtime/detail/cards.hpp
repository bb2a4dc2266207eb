#pragma once

#include <span>
#include <string>
#include <vector>

#include "odeon/runtime/detail/topology.hpp"

namespace odeon::detail {

/// RDMA devices, as in `mlx5_0`.
using card_names = std::vector<std::string>;

/// The cards with an active InfiniBand port, or if there is none, those with an active RoCE port:
/// one kind cannot reach the other. They are sorted.
card_names active_cards(const std::string& folder = "/sys/class/infiniband");

/// Those of `cards` that are nearest to `cpus`, all equally so.
card_names nearest_cards(std::span<const card> cards, const cpu_list& cpus);

/// Gives each of a host's ranks one of its nearest cards, so that they have even loads. A rank that
/// has none gets an empty name.
card_names share_out(std::span<const card_names> nearest_by_rank);

}  // namespace odeon::detail
