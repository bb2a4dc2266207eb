#pragma once

#include <cstdint>

#include "odeon/fabric/result.hpp"
#include "odeon/runtime/config.hpp"
#include "odeon/runtime/run.hpp"

namespace odeon::testing {

struct cluster_options {
  int ranks = 2;
  /// Decides message delays and `runtime::random`.
  std::uint64_t seed = 0;
  /// `transport`, `interface` and `bind` do not apply. 0 workers means one, and 0
  /// `global_memory` means 4 GiB, so that a run does not depend on the machine.
  config settings{};
  /// How many consecutive ranks count as one host. 0 puts them all on one.
  int ranks_per_host = 0;
};

/// Runs a job's ranks in the calling thread, on the transport `sim` and under its virtual clock.
/// They are the real runtime, so they cannot use threads of their own, blocking actors or `wait()`.
class cluster {
 public:
  explicit cluster(cluster_options options = {}) : options_{std::move(options)} {}

  /// Runs one job to its end. Gives the first status that is not 0, or why the job failed.
  result<int> run(const application& app) const;

 private:
  cluster_options options_;
};

}  // namespace odeon::testing
