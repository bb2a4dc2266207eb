#include "studies.hpp"

#include "compare.hpp"
#include "growth.hpp"
#include "mpi_settings.hpp"
#include "scratch_folder.hpp"
#include "swept_sizes.hpp"

namespace bench {
namespace {

/// For each program, the median of each of its `count` figures. The programs alternate.
std::vector<std::vector<double>> medians(const std::vector<command>& sides, std::size_t count,
                                         std::string_view unit) {
  std::vector<std::vector<std::vector<double>>> all(sides.size(),
                                                    std::vector<std::vector<double>>(count));
  for (int run = 0; run < runs_in_a_study; ++run) {
    for (std::size_t side = 0; side < sides.size(); ++side) {
      const auto figures = parse_figures(run_checked(sides[side]).out, std::vector(count, unit));
      for (std::size_t at = 0; at < count; ++at) all[side][at].push_back(figures[at]);
    }
  }
  std::vector<std::vector<double>> middle(sides.size());
  for (std::size_t side = 0; side < sides.size(); ++side)
    for (const std::vector<double>& figures : all[side]) middle[side].push_back(median(figures));
  return middle;
}

void measure_tails(const programs& at, const point_observer& report) {
  for (const std::string network : {"shm", default_tcp}) {
    const command job =
        at.odeon_run(2).with({"--transport", network, at.side("runtime"), "rpc-tails"});
    const std::vector<double> figures = medians({job}, 9, "us")[0];
    auto next = figures.begin();
    for (const char* when : {"alone", "after idling", "beside a transfer"})
      for (const double percentile : {50.0, 99.0, 99.9})
        report({"tails", network + ", " + when, percentile, "us", *next++});
  }
}

void measure_threads(const programs& at, const point_observer& report) {
  const command job = at.odeon_run(2).with({"--bind", "false", at.side("runtime"), "injection"});
  const std::vector<double> figures = medians({job}, 2, "M/s")[0];
  for (double threads = 0; const double rate : figures)
    report({"threads", "posts", ++threads, "M/s", rate});
}

void measure_sizes(const programs& at, const point_observer& report) {
  std::vector<std::string> names;
  std::vector<command> sides;
  const auto add = [&](std::string name, command side) {
    names.push_back(std::move(name));
    sides.push_back(std::move(side));
  };
  const auto add_mpi = [&](std::string name, const settings& chosen) {
    if (has_mpi(at, chosen)) add(std::move(name), mpi_job(at, chosen, "sizes"));
  };
  add("Odeon, shm", {{at.side("fabric"), "sizes", "shm"}});
  add_mpi("Open MPI, shm", ob1("vader"));
  add_mpi("UCX, shm", ucx("sm"));
  add("Odeon, TCP", {{at.side("fabric"), "sizes", default_tcp}});
  add_mpi("Open MPI, TCP", ob1("tcp"));
  add_mpi("UCX, TCP", ucx("tcp"));
  add("libfabric, TCP", {{at.side("libfabric"), "sizes"}, {"IPATH_NO_BACKTRACE=1"}});
  const auto figures = medians(sides, swept_sizes.size(), "us");
  for (std::size_t side = 0; side < sides.size(); ++side)
    for (std::size_t size = 0; size < swept_sizes.size(); ++size)
      report({"sizes", names[side], static_cast<double>(swept_sizes[size]), "us",
              figures[side][size]});
}

void measure_tracing(const programs& at, const point_observer& report) {
  const scratch_folder folder;
  constexpr std::array names{"off", "stats", "trace"};
  const std::array options{std::string{"--stats=false"}, std::string{"--stats"},
                           "--trace=" + folder.path("trace.json")};
  for (const auto& [workload, unit] :
       {std::pair{"rpc-latency", "us"}, std::pair{"post-rate", "M/s"}}) {
    std::vector<command> sides;
    sides.reserve(options.size());
    for (const std::string& each : options)
      sides.push_back(at.odeon_run(2).with({each, at.side("runtime"), workload}));
    const auto figures = medians(sides, 1, unit);
    for (std::size_t side = 0; side < sides.size(); ++side)
      report({"tracing", std::string{workload} + ", " + names[side], 0, unit, figures[side][0]});
  }
}

/// One run each, since a simulation repeats itself.
void measure_scale(const programs& at, const point_observer& report) {
  for (const char* operation : {"start", "barrier", "allreduce", "quiesce", "quiesce-surviving",
                                "failure", "stealing", "synchronize"}) {
    for (const int ranks : {2, 8, 64, 512, 4096}) {
      const command job{{at.side("scale"), operation, std::to_string(ranks)}};
      const std::vector<std::string_view> units{"messages", "steps", "KiB"};
      const std::vector<double> figures = parse_figures(run_checked(job).out, units);
      for (std::size_t index = 0; index < units.size(); ++index)
        report({"scale", operation, static_cast<double>(ranks), units[index], figures[index]});
    }
  }
}

}  // namespace

std::vector<study> all_studies() {
  return {{"tails", measure_tails}, {"threads", measure_threads}, {"sizes", measure_sizes},
          {"scale", measure_scale}, {"growth", measure_growth},   {"tracing", measure_tracing}};
}

}  // namespace bench
