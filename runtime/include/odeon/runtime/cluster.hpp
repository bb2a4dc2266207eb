#pragma once

#include <cstdint>
#include <vector>

#include "odeon/fabric/result.hpp"
#include "odeon/fabric/sim_network.hpp"
#include "odeon/runtime/config.hpp"
#include "odeon/runtime/run.hpp"

namespace odeon::testing {

/// What happens to a rank, at a time after the start of the job.
struct mishap {
  enum class kind : std::uint8_t {
    kill,    ///< As by SIGKILL.
    pause,   ///< As by SIGSTOP: it does nothing, and answers nobody.
    resume,  ///< As by SIGCONT.
  };

  kind what = kind::kill;
  int rank = 0;
  duration at{};
};

struct cluster_options {
  int ranks = 2;
  /// Decides message delays and `runtime::random`.
  std::uint64_t seed = 0;
  /// `transport`, `interface` and `bind` do not apply. 0 workers means one, and 0
  /// `global_memory` means 4 GiB, so that a run does not depend on the machine.
  config settings{};
  /// How many consecutive ranks count as one host. 0 puts them all on one.
  int ranks_per_host = 0;
  /// Whether the network carries datagrams, as `ofi:udp` does. Only those can have `faults`.
  bool datagrams = false;
  fabric::sim_faults faults{};
  std::vector<mishap> mishaps{};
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
