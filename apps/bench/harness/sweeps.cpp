#include "sweeps.hpp"

#include <fmt/format.h>

#include <sstream>
#include <stdexcept>

#include "mpi_settings.hpp"

namespace bench {
namespace {

/// Eight ranks on the two cores. Their sweeps end at 1 MiB, or each would need arrays of 128 MiB.
sweep_part crowded(std::vector<std::string> selection, bool is_on_tcp = false) {
  return {std::move(selection), is_on_tcp, 8, 3};
}

std::string size_name(std::size_t bytes) {
  if (bytes % (1 << 20) == 0) return fmt::format("{}M", bytes >> 20);
  return bytes % (1 << 10) == 0 ? fmt::format("{}K", bytes >> 10) : std::to_string(bytes);
}

/// MPICH cannot be told to yield, so on shared cores each of its steps takes a time slice.
std::vector<settings> mpi_choices(const sweep_part& part) {
  std::vector<settings> choices = part.is_on_tcp ? mpi_on_tcp() : mpi_for_large_data();
  if (part.counts()) return choices;
  std::erase_if(choices, [](const settings& each) { return each.is_mpich; });
  for (settings& each : choices) each.environment.emplace_back("OMPI_MCA_mpi_yield_when_idle=1");
  return choices;
}

}  // namespace

std::vector<swept_family> swept_families() {
  constexpr bool tcp = true;
  return {
      {"barrier", 1.3, {{{"barrier", "200ms"}}, crowded({"barrier", "200ms"})}},
      {"reductions", 1.2, {{{"reductions"}}, crowded({"reductions", "8", "1K", "64K", "1M"})}},
      {"movements", 1, {{{"movements"}}, crowded({"movements", "8", "1K", "64K", "1M"})}},
      // It has twice the cases of the others, and so fewer rounds.
      {"by-value",
       0.6,
       {{{"by-value"}, !tcp, 2, 5},
        {{"by-value"}, tcp, 2, 5},
        crowded({"by-value", "8", "1K", "64K", "1M"})}},
      {"collectives-tcp",
       0.85,
       {{{"barrier", "reductions", "movements"}, tcp},
        crowded({"barrier", "reductions", "movements", "8", "1K", "64K", "1M"}, tcp)}},
  };
}

std::vector<row> rows_of(const swept_family& family, const sweep_part& part) {
  const std::string_view network = part.is_on_tcp ? "tcp" : "shm";
  std::vector<row> rows;
  for (const collective_case& each : collective_sweep{part.words}.cases) {
    std::string name{each.name};
    if (each.bytes != 0) name += '-' + size_name(each.bytes);
    name += fmt::format("-{}", network);
    if (!part.counts()) name += fmt::format("-n{}", part.ranks);
    rows.push_back({.name = name,
                    .kind = microseconds,
                    .target = family.target,
                    .baseline_name = "MPI",
                    .prepare = {},
                    .family = family.name,
                    .swept = swept_place{each.name, each.bytes, network, part.ranks},
                    .counts = part.counts()});
  }
  return rows;
}

sweep_contest prepare(const sweep_part& part, const programs& at) {
  const auto figures_of = [&](const command& job) -> sweep {
    return [job = job.with(part.words), cases = collective_sweep{part.words}.cases] {
      return parse_sweep(run_checked(job).out, cases);
    };
  };
  command ours = at.odeon_run(part.ranks);
  if (part.is_on_tcp) ours = ours.with({"--transport", default_tcp, "--interface", "lo"});
  sweep_contest sides{figures_of(ours.with({at.side("runtime"), "collectives"})), {}};
  for (const settings& choice : mpi_choices(part)) {
    if (!has_mpi(at, choice)) continue;
    sides.baselines.push_back(
        {choice.name, figures_of(mpi_job(at, choice, "collectives", part.ranks))});
  }
  return sides;
}

std::vector<double> parse_sweep(const std::string& output,
                                const std::vector<collective_case>& cases) {
  std::istringstream lines{output};
  std::vector<double> figures;
  std::string name;
  for (const collective_case& each : cases) {
    std::size_t bytes = 0;
    if (!(lines >> name >> bytes >> figures.emplace_back()) || name != each.name ||
        bytes != each.bytes) {
      throw std::runtime_error{fmt::format("expected a time for {} of {} bytes, but got \"{}\"",
                                           each.name, each.bytes, output)};
    }
  }
  if (lines >> name)
    throw std::runtime_error{fmt::format("expected nothing more, but got \"{}\"", name)};
  return figures;
}

}  // namespace bench
