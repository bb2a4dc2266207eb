#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <odeon/odeon.hpp>
#include <vector>

#include "grid.hpp"

namespace heat {

struct problem {
  triple size{};  ///< None is 0.
  std::size_t steps = 0;
  bool wants_field = false;
  /// Told how many steps the first box has taken, on rank 0's scheduler. May be empty.
  std::function<void(std::size_t)> on_step{};
};

struct solution {
  std::uint64_t checksum = 0;
  /// On rank 0, if it is wanted: every cell, with x changing fastest.
  std::vector<double> field{};
};

/// Diffuses the initial field on all ranks and workers. Collective: every rank passes the same
/// problem, which must outlive the task.
odeon::task<solution> solve(odeon::runtime& rt, const problem& posed);

}  // namespace heat
