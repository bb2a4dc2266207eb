#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "collective_cases.hpp"
#include "rows.hpp"

namespace bench {

/// Cases of the workload `collectives` that each side runs in one job.
struct sweep_part {
  /// As `collective_sweep` takes them.
  std::vector<std::string> words;
  bool is_on_tcp = false;
  int ranks = 2;
  int rounds = bench::rounds;

  /// Ranks that share cores are reported beside a family's speedup, and have no part in it.
  [[nodiscard]] bool counts() const { return ranks == 2; }
};

/// A family of collectives, against MPI.
struct swept_family {
  std::string name;
  double target;
  std::vector<sweep_part> parts;
};

std::vector<swept_family> swept_families();

/// The part's cases, in the order of its figures.
std::vector<row> rows_of(const swept_family& family, const sweep_part& part);
sweep_contest prepare(const sweep_part& part, const programs& at);

/// The figures in a side's output. Throws unless that is one line "NAME BYTES MICROSECONDS" for
/// each of the cases.
std::vector<double> parse_sweep(const std::string& output,
                                const std::vector<collective_case>& cases);

}  // namespace bench
