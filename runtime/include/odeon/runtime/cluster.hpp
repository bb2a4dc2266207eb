#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "odeon/actors/statistics.hpp"
#include "odeon/fabric/result.hpp"
#include "odeon/runtime/config.hpp"
#include "odeon/runtime/faults.hpp"
#include "odeon/runtime/membership.hpp"
#include "odeon/runtime/run.hpp"

namespace odeon::testing {

/// What happens to a rank, at a time after the start of the job.
struct mishap {
  enum class kind : std::uint8_t {
    kill,    ///< As by SIGKILL.
    pause,   ///< As by SIGSTOP. Its global memory can still be reached, as on a NIC.
    resume,  ///< As by SIGCONT.
  };

  kind what = kind::kill;
  int rank = 0;
  duration at{};
};

struct cluster_options {
  int ranks = 2;
  /// Decides delays, faults, the order of workers, actors and personas, and `runtime::random`.
  std::uint64_t seed = 0;
  /// `transport`, `interface` and `bind` do not apply. 0 workers means one, and 0
  /// `global_memory` means 4 GiB, so that a run does not depend on the machine.
  config settings{};
  /// How many consecutive ranks count as one host. 0 puts them all on one.
  int ranks_per_host = 0;
  /// Whether the network carries datagrams, as `ofi:udp` does. Only those can have any
  /// `faults` but a delay.
  bool datagrams = false;
  fabric::sim_faults faults{};
  std::vector<mishap> mishaps{};
  /// The most by which a packet is late, or a worker stalls.
  duration jitter = std::chrono::microseconds{1};
  /// What `runtime::args` gives.
  std::vector<std::string> args{};
  /// Whether the test will give the job work from outside, so that waiting for it is no deadlock.
  bool expects_input = false;
};

/// Runs a job's ranks in the calling thread, on the transport `sim` and under its virtual clock.
/// They are the real runtime, so they cannot use threads of their own, blocking actors or `wait()`.
/// The same options and calls give the same run.
///
/// Only the code outside the job may call it. Bad options and arguments throw
/// `errc::invalid_argument`, except that `run` gives the error.
class cluster {
 public:
  explicit cluster(cluster_options options = {});
  /// A separate job under the same clock. Running either runs both.
  cluster(cluster_options options, cluster& beside);
  cluster(const cluster&) = delete;
  cluster& operator=(const cluster&) = delete;
  ~cluster();

  /// Runs one job to its end, and destroys it. Gives the first status that is not 0, or why the job
  /// failed.
  result<int> run(const application& app);

  /// Starts a job, which runs during the three calls below. It first kills any earlier one.
  void start(application app);
  void run_for(duration time);
  /// Asks `is_done` after every step. Gives false if the time runs out first.
  bool run_until(const std::function<bool()>& is_done, duration limit = std::chrono::hours{1});
  /// As `run`, or `errc::timed_out` with who waits for what.
  result<int> wait(duration limit = std::chrono::hours{1});
  /// Nothing until the job has ended.
  [[nodiscard]] std::optional<result<int>> outcome() const;

  /// As by SIGKILL, SIGSTOP and SIGCONT.
  void kill(int rank);
  void pause(int rank);
  void resume(int rank);
  /// False once it was killed or shut out, or its job has failed.
  [[nodiscard]] bool is_alive(int rank) const;
  /// They outlast a job, and may be set before it starts.
  [[nodiscard]] const testing::faults& faults();

  /// To post work to, or to ask `statistics_of`.
  [[nodiscard]] runtime& at(int rank) const;
  /// A line for each rank.
  [[nodiscard]] std::string describe_waits() const;
  [[nodiscard]] time_point now() const;
  /// Of every step and packet so far, of all jobs under this clock.
  [[nodiscard]] std::uint64_t digest() const;

 private:
  class state;
  std::unique_ptr<state> state_;
};

/// Any thread.
[[nodiscard]] statistics statistics_of(runtime& rt);
/// Such as "waits for rank 0 in barrier". On the master persona.
[[nodiscard]] std::string describe_waits(runtime& rt);

/// As `odeon::run` for one real process of a job that a test has started itself, with those faults
/// on all that it sends and writes. `job.allgather` is also called at the end, by another thread.
/// If the job fails, any thread calls `on_failure`, and the process then ends.
int run_with_faults(const config& settings, const membership& job, std::vector<std::string> args,
                    const faults& injected, std::function<void(const error&)> on_failure,
                    const application& app);

}  // namespace odeon::testing
