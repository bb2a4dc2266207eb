#include "footprint.hpp"

#include <algorithm>
#include <string>
#include <vector>

#include "compare.hpp"
#include "files.hpp"
#include "genome.hpp"

namespace bench {
namespace {

command job(const programs& at, int ranks, const std::string& workload) {
  return at.odeon_run(ranks).with({at.side("runtime"), workload});
}

double start_to_exit_ms(const programs& at) {
  std::vector<double> times(3 * rounds);
  std::ranges::generate(times, [&] { return run_checked(job(at, 2, "nothing")).seconds * 1e3; });
  return median(times);
}

/// How a rank's heap at start grows with the size of the job.
double bytes_per_silent_peer(const programs& at) {
  constexpr int added = 64;
  const auto heap = [&](int ranks) {
    return parse_figures(run_checked(job(at, ranks, "heap")).out, {"B"})[0];
  };
  return (heap(2 + added) - heap(2)) / added;
}

double eight_ranks_over_two(const programs& at) {
  const contest sides{kmer_trial(at, 2), {{"eight ranks", kmer_trial(at, 8)}}};
  return compare(sides, seconds, [](int) {}).baseline.value().speedup;
}

}  // namespace

void measure_footprint(const programs& at, const std::function<void(std::string_view)>& on_step,
                       const std::function<void(const cost&)>& on_cost) {
  on_step("start to exit");
  on_cost({"footprint-start", "ms", start_to_exit_ms(at), 50});

  on_step("an idle rank");
  const auto idle = parse_figures(run_checked(job(at, 2, "idle")).out, {"%", "MiB"});
  on_cost({"footprint-idle-cpu", "%", idle[0], 1});
  on_cost({"footprint-idle-memory", "MiB", idle[1], 32});

  on_step("a peer never spoken to");
  on_cost({"footprint-peer", "B", bytes_per_silent_peer(at), 256});

  on_step("a million elements");
  on_cost({"footprint-element", "B",
           parse_figures(run_checked(job(at, 2, "elements")).out, {"B"})[0], 2048});

  on_step("a flood");
  const auto flood = parse_figures(run_checked(job(at, 2, "flood")).out, {"MiB", "MiB"});
  on_cost({"footprint-flood", "MiB", flood[0], 128});
  on_cost({"footprint-flood-10x", "MiB", flood[1], 128});

  on_step("ten times the data of io-records");
  std::vector<double> slowdowns(3);
  double buffers = 0;
  for (double& each : slowdowns) {
    const io_figures once = write_records(at, 256);
    const io_figures tenfold = write_records(at, 2560);
    each = tenfold.seconds / once.seconds;
    buffers = std::max(buffers, tenfold.buffer_mebibytes);
  }
  on_cost({"footprint-io-buffers-10x", "MiB", buffers, 64});
  on_cost({"footprint-io-time-10x", "x", median(slowdowns), 12});

  on_step("eight ranks on two cores");
  on_cost({"footprint-eight-ranks", "x", eight_ranks_over_two(at), 2});
}

}  // namespace bench
