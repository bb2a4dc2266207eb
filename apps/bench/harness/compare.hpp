#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

struct metric {
  std::string_view unit;
  bool lower_is_better;
};

inline constexpr metric seconds{"s", true};
inline constexpr metric microseconds{"us", true};
inline constexpr metric million_per_second{"M/s", false};
inline constexpr metric gigabytes_per_second{"GB/s", false};
inline constexpr metric mebibytes_per_second{"MiB/s", false};

/// Runs a workload once, and returns its figure. Throws if it fails, or gets a wrong result.
using trial = std::function<double()>;
/// A trial that gives a figure for each of several cases.
using sweep = std::function<std::vector<double>()>;

/// A baseline with one choice of its settings.
template <class Trial>
struct contender_of {
  std::string settings;
  Trial measure;
};

/// What a row compares. Which settings are best depends on the machine, so all of them run.
template <class Trial>
struct contest_of {
  Trial ours;
  std::vector<contender_of<Trial>> baselines;  ///< Empty if the baseline is not installed.
};

using contender = contender_of<trial>;
using contest = contest_of<trial>;
using sweep_contest = contest_of<sweep>;

struct baseline_result {
  std::string settings;
  double figure = 0;   ///< The median of the rounds.
  double speedup = 0;  ///< The median of the rounds' ratios. Above 1, Odeon is better.
};

struct comparison {
  double ours = 0;  ///< The median of the rounds.
  std::optional<baseline_result> baseline;
  /// Settings that do not work here, each with its complaint.
  std::vector<std::string> refused;
};

/// Shared-memory latency can jump threefold between runs, so figures are only compared in pairs.
inline constexpr int rounds = 7;

/// Is told the number of each round, from 1, before it starts.
using round_observer = std::function<void(int)>;

/// `values` must not be empty.
double median(std::vector<double> values);

/// Alternates the sides, and compares ours with the settings whose median is best. Settings that
/// fail their first round are left out, unless all do; any other failure throws.
comparison compare(const contest& sides, metric kind, const round_observer& on_round);

/// As `compare`, for each case: each has its own best settings. The first names the refused ones.
std::vector<comparison> compare_cases(const sweep_contest& sides, metric kind, int round_count,
                                      const round_observer& on_round);

}  // namespace bench
