#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

namespace odeon::selftest {

/// Pairs of ranks, the lower first, that can be checked at once: no rank is in two.
using pairing = std::vector<std::pair<int, int>>;

/// On one host, every pair of ranks. On several, the first ranks of every pair of hosts, and each
/// other rank with its host's first. A lone rank is paired with itself.
std::vector<pairing> schedule(std::span<const std::uint64_t> host_of_rank);

}  // namespace odeon::selftest
