#include <fmt/format.h>
#include <fmt/ranges.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <odeon/version.hpp>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "footprint.hpp"
#include "report.hpp"
#include "rows.hpp"
#include "sweeps.hpp"
#include "two_cores.hpp"

namespace bench {
namespace {

constexpr std::string_view footprint = "footprint";

/// Replaces the line of progress on a terminal.
void show_progress(std::string_view text) {
  if (isatty(STDERR_FILENO) != 0) fmt::print(stderr, "\r\033[K{}", text);
}

void complain(std::string_view text) {
  show_progress("");
  fmt::print(stderr, "odeon bench: {}\n", text);
}

/// Prints each result as soon as it is known, with a heading wherever a table starts.
class printer {
 public:
  /// Unless `copy` is empty, that file also gets the results, as JSON.
  printer(bool json, const std::string& copy) : json_{json} {
    if (copy.empty()) return;
    copy_.open(copy);
    if (!copy_) throw std::system_error{errno, std::generic_category(), "cannot write " + copy};
    copy_.exceptions(std::ios::badbit | std::ios::failbit);
  }

  void print(const std::string& heading, const auto&... result) {
    show_progress("");
    if (!json_ && heading != heading_) fmt::print("{}{}\n", heading_.empty() ? "" : "\n", heading);
    heading_ = heading;
    fmt::print("{}\n", json_ ? json_line(result...) : table_line(result...));
    static_cast<void>(std::fflush(stdout));
    if (copy_.is_open()) copy_ << json_line(result...) << '\n' << std::flush;
  }

 private:
  bool json_;
  std::string heading_;
  std::ofstream copy_;
};

using results = std::vector<std::pair<row, comparison>>;

round_observer showing_rounds(const std::string& name, int count) {
  return [=](int round) { show_progress(fmt::format("{}: round {} of {}", name, round, count)); };
}

void print_row(const row& measured, const comparison& result, printer& out) {
  for (const std::string& refusal : result.refused) {
    complain(fmt::format("{}: left out {}", measured.name, refusal));
  }
  out.print(rows_heading(), measured, result);
}

comparison run_row(const row& chosen, const programs& at, printer& out) {
  const comparison result =
      compare(chosen.prepare(at, chosen.kind), chosen.kind, showing_rounds(chosen.name, rounds));
  print_row(chosen, result, out);
  return result;
}

/// Prints the worst of the cases again, under the family's name.
void print_worst(const results& cases, printer& out) {
  auto [worst, result] = *std::ranges::min_element(cases, {}, [](const auto& each) {
    return each.second.baseline.value_or(baseline_result{}).speedup;
  });
  worst.worst_case = std::exchange(worst.name, worst.family);
  worst.swept.reset();
  out.print(rows_heading(), worst, result);
}

void run_family(const std::vector<row>& rows, const std::string& name, const programs& at,
                printer& out) {
  results cases;
  for (const row& each : rows)
    if (each.family == name) cases.emplace_back(each, run_row(each, at, out));
  print_worst(cases, out);
}

void run_sweeps(const swept_family& family, const programs& at, printer& out) {
  results counted;
  for (const sweep_part& part : family.parts) {
    const std::vector<comparison> compared = compare_cases(
        prepare(part, at), microseconds, part.rounds, showing_rounds(family.name, part.rounds));
    for (std::size_t index = 0; const row& each : rows_of(family, part)) {
      const comparison& result = compared.at(index++);
      print_row(each, result, out);
      if (each.counts) counted.emplace_back(each, result);
    }
  }
  print_worst(counted, out);
}

void run_footprint(const programs& at, printer& out) {
  measure_footprint(
      at, [](std::string_view step) { show_progress(fmt::format("{}: {}", footprint, step)); },
      [&](const cost& measured) { out.print(costs_heading(), measured); });
}

void run_study(const study& chosen, const programs& at, printer& out) {
  show_progress(chosen.name);
  chosen.measure(at, [&](const point& measured) { out.print(points_heading(), measured); });
}

/// A row that fails is reported, and the rest still run. Returns whether none failed.
bool run_all(const std::vector<row>& rows, const std::vector<std::string>& names, printer out) {
  confine_to_two_cores();
  const programs at{std::filesystem::read_symlink("/proc/self/exe").parent_path()};
  const std::vector<study> studies = all_studies();
  const std::vector<swept_family> sweeps = swept_families();
  bool succeeded = true;
  for (const std::string& name : names) {
    try {
      if (name == footprint) {
        run_footprint(at, out);
      } else if (const auto found = std::ranges::find(rows, name, &row::name);
                 found != rows.end()) {
        run_row(*found, at, out);
      } else if (std::ranges::count(rows, name, &row::family) != 0) {
        run_family(rows, name, at, out);
      } else if (const auto swept = std::ranges::find(sweeps, name, &swept_family::name);
                 swept != sweeps.end()) {
        run_sweeps(*swept, at, out);
      } else {
        run_study(*std::ranges::find(studies, name, &study::name), at, out);
      }
    } catch (const std::runtime_error& failure) {
      complain(name + ": " + failure.what());
      succeeded = false;
    }
  }
  return succeeded;
}

int run_command(int argc, char** argv) {
  const std::vector<row> rows = all_rows();
  std::vector<std::string> everything;
  std::vector<std::string> cases;
  for (const row& each : rows) {
    if (!each.family.empty()) cases.push_back(each.name);
    const std::string name{each.family.empty() ? each.name : each.family};
    if (everything.empty() || everything.back() != name) everything.push_back(name);
  }
  for (const swept_family& each : swept_families()) everything.push_back(each.name);
  everything.emplace_back(footprint);
  for (const study& each : all_studies()) everything.emplace_back(each.name);
  std::vector<std::string> known = everything;
  known.insert(known.end(), cases.begin(), cases.end());

  std::vector<std::string> names;
  bool json = false;
  std::string copy;
  CLI::App cli{"Measures Odeon beside its baselines, on two cores of this host.", "odeon bench"};
  cli.set_version_flag("--version", "odeon-bench " ODEON_VERSION);
  cli.add_option("NAME", names, "The rows to run; without any, all of them");
  cli.add_flag("--json", json, "Print one JSON object a line");
  cli.add_option("--save", copy, "Also write those objects to this file")->type_name("FILE");
  cli.footer(fmt::format("Rows:\n  {}", fmt::join(known, "\n  ")));
  try {
    cli.parse(argc, argv);
  } catch (const CLI::ParseError& stop) {
    return cli.exit(stop) == 0 ? 0 : 2;
  }

  for (const std::string& name : names) {
    if (std::ranges::find(known, name) != known.end()) continue;
    complain(fmt::format("there is no row \"{}\". The rows are: {}", name, fmt::join(known, ", ")));
    return 2;
  }
  return run_all(rows, names.empty() ? everything : names, {json, copy}) ? 0 : 1;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  try {
    return bench::run_command(argc, argv);
  } catch (const std::exception& failure) {
    bench::complain(failure.what());
    return 1;
  }
}
