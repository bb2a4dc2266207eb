#pragma once

#include <vector>

namespace odeon::detail {

/// Where a rank stands in its job. Local ranks share CPUs, memory and NICs: they run on one
/// kernel, though perhaps in containers that shared memory does not cross.
struct job_shape {
  int rank = 0;
  int size = 1;
  int local_rank = 0;
  int local_size = 1;
  /// The allowed CPUs of each local rank. Empty means the same for all.
  std::vector<std::vector<int>> local_cpus{};
};

}  // namespace odeon::detail
