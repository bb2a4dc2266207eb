#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "odeon/runtime/team.hpp"

namespace odeon::detail {

/// Counts that only rise, as a rank sampled them or as summed over the job.
template <std::size_t Size>
using counts = std::array<std::uint64_t, Size>;

/// One wave. If two in a row give the same sums, then no count moved on any rank between them, and
/// the sums describe one moment of the whole job.
template <std::size_t Size>
future<counts<Size>> sum_over(const team& ranks, const counts<Size>& mine) {
  return ranks.allreduce(mine, [](counts<Size> left, const counts<Size>& right) {
    std::ranges::transform(left, right, left.begin(), std::plus<>{});
    return left;
  });
}

}  // namespace odeon::detail
