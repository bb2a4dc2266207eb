#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <deque>
#include <fstream>
#include <regex>
#include <thread>

#include "odeon/fabric/in_quotes.hpp"
#include "report/files.hpp"
#include "report/text.hpp"
#include "trial.hpp"

namespace odeon::scenario {
namespace {

constexpr std::size_t events_in_a_chart = 2000;

struct invocation {
  std::string command;
  std::vector<std::string> paths;
  run_options each;
  std::uint64_t seeds = 1;
  unsigned jobs = std::max(std::thread::hardware_concurrency(), 1U);
  bool shrinks = false;
  std::string junit;
  std::string chart;
};

/// CLI11 would take 010 as octal.
CLI::Validator decimal(std::uint64_t least, std::uint64_t most) {
  const auto check = [=](std::string& text) {
    std::uint64_t number = 0;
    const auto [end, failure] = std::from_chars(text.data(), text.data() + text.size(), number);
    if (failure != std::errc{} || *end != '\0' || number < least || number > most)
      return fmt::format("{} is not a number from {} to {}", fabric::in_quotes(text), least, most);
    text = std::to_string(number);
    return std::string{};
  };
  return {check, ""};
}

/// As the chronicle names them.
std::set<std::string> faults_named(const std::vector<std::string>& names) {
  const std::regex form{R"(none|verb[1-9]\d*|[1-9]\d*:\d+-\d+:(message|resend|ack|ping)\d+)"};
  constexpr std::size_t longest = 100;
  std::set<std::string> all;
  for (const std::string& each : names) {
    if (each.size() > longest || !std::regex_match(each, form))
      throw CLI::ValidationError{"--only",
                                 fmt::format("{} is not a fault, such as verb1 or 1:0-1:message6",
                                             fabric::in_quotes(each))};
    if (each != "none") all.insert(each);
  }
  return all;
}

void parse(CLI::App& cli, int argc, char** argv, invocation& given) {
  constexpr std::uint64_t most_seeds = std::uint64_t{1} << 47;
  bool is_real = false;
  std::string transport = "auto";
  std::vector<std::string> only;
  int timeout = static_cast<int>(given.each.timeout.count());
  cli.add_option("FILE", given.paths, "Lua scripts")->required()->type_name("");
  cli.add_option("--seed", given.each.seed, "The first seed")
      ->transform(decimal(0, most_seeds))
      ->type_name("S")
      ->capture_default_str();
  cli.add_option("--seeds", given.seeds, "Try that many seeds, and stop at the first that fails")
      ->transform(decimal(1, most_seeds))
      ->type_name("N");
  CLI::Option* real = cli.add_flag("--real", is_real, "Run the ranks as processes on this host");
  cli.add_option("--transport", transport, "Theirs: shm, tcp or ofi:PROVIDER")
      ->type_name("T")
      ->needs(real);
  cli.add_flag("--shrink", given.shrinks, "Cut a failure's faults down to a few that still fail")
      ->excludes(real);
  const CLI::Option* chosen = cli.add_option("--only", only, "The faults that --shrink has named")
                                  ->delimiter(',')
                                  ->allow_extra_args(false)
                                  ->type_name("FAULTS")
                                  ->excludes(real);
  cli.add_option("--junit", given.junit, "Write a report for CI")->type_name("FILE");
  cli.add_option("--chart", given.chart, "Draw the run that failed, or else the last")
      ->type_name("FILE.html");
  cli.add_option("--timeout", timeout, "Stop a run after that long")
      ->transform(decimal(1, 86'400))
      ->type_name("SECONDS")
      ->capture_default_str();
  cli.add_option("--jobs", given.jobs, "Simulated runs at a time; by default, one for each CPU")
      ->transform(decimal(1, 1024))
      ->type_name("N");
  cli.parse(argc, argv);

  config checked;
  checked.transport = transport;
  if (const result<> valid = checked.validate(); !valid)
    throw CLI::ValidationError{"--transport", valid.error().what()};
  if (is_real) given.each.transport = transport;
  if (is_real) given.jobs = 1;
  if (*chosen) given.each.only = faults_named(only);
  if (!given.chart.empty()) given.each.events_kept = events_in_a_chart;
  given.each.timeout = std::chrono::seconds{timeout};
}

void show_pass(const script_report& passed) {
  fmt::print("{}\n", headline(passed.options, passed.ended));
  std::set<std::string> absent = passed.options.only.value_or(std::set<std::string>{});
  for (const injected_fault& each : passed.ended.faults) absent.erase(each.name);
  for (const std::string& each : absent) fmt::print("  the fault {} has not happened\n", each);
}

script_report run_script(const invocation& given, const std::string& path, roles own) {
  const auto began = std::chrono::steady_clock::now();
  script_report report;
  run_options next = given.each;
  next.path = path;
  std::deque<trial> running;
  for (std::uint64_t done = 0; done < given.seeds && report.ended.end == verdict::passed; ++done) {
    for (; running.size() < given.jobs && done + running.size() < given.seeds; ++next.seed)
      running.emplace_back(next, own);
    report.options = running.front().options();
    report.ended = running.front().finish();
    running.pop_front();
    if (report.ended.end == verdict::passed) show_pass(report);
  }
  running.clear();
  if (report.ended.end == verdict::failed && given.shrinks) {
    const bool shows = ::isatty(STDERR_FILENO) != 0;
    shrink(report.options, report.ended, own, [&](std::size_t left) {
      if (shows) fmt::print(stderr, "shrinking: {} faults\033[K\r", left);
    });
    if (shows) fmt::print(stderr, "\033[K");
  }
  if (report.ended.end != verdict::passed) {
    report.explanation = explain(report.options, report.ended, given.command);
    std::fflush(stdout);
    fmt::print(report.ended.end == verdict::failed ? stdout : stderr, "{}\n{}",
               headline(report.options, report.ended), report.explanation);
  }
  report.seconds = std::chrono::duration<double>{std::chrono::steady_clock::now() - began}.count();
  return report;
}

/// Before the runs, so that a bad name wastes none.
std::ofstream open_report(const std::string& path, const invocation& given) {
  std::ofstream file;
  if (path.empty()) return file;
  if (path.ends_with(".lua") || std::ranges::count(given.paths, path) != 0)
    throw std::runtime_error{
        fmt::format("{} is a script, and cannot take a report", fabric::in_quotes(path))};
  file.open(path);
  if (!file) throw std::system_error{errno, std::generic_category(), fabric::in_quotes(path)};
  return file;
}

/// Neither has to exist.
bool are_one_file(const std::string& one, const std::string& other) {
  namespace fs = std::filesystem;
  if (one.empty() || other.empty()) return false;
  std::error_code absent;
  return fs::equivalent(one, other, absent) ||
         fs::weakly_canonical(fs::absolute(one)) == fs::weakly_canonical(fs::absolute(other));
}

int run_all(const invocation& given, roles own) {
  if (are_one_file(given.junit, given.chart))
    throw std::runtime_error{
        fmt::format("--junit and --chart both name {}", fabric::in_quotes(given.chart))};
  std::ofstream junit = open_report(given.junit, given);
  std::ofstream chart = open_report(given.chart, given);
  std::vector<script_report> reports;
  reports.reserve(given.paths.size());
  for (const std::string& path : given.paths) reports.push_back(run_script(given, path, own));

  const auto end_of = [](const script_report& each) { return each.ended.end; };
  const auto failed = std::ranges::find(reports, verdict::failed, end_of);
  if (junit.is_open()) write_junit(junit, reports);
  if (chart.is_open()) write_chart(chart, failed != reports.end() ? *failed : reports.back());
  if (!junit.flush() || !chart.flush() || std::fflush(stdout) != 0)
    throw std::system_error{errno, std::generic_category(), "cannot write a report"};
  return static_cast<int>(std::ranges::max_element(reports, {}, end_of)->ended.end);
}

}  // namespace

int run(int argc, char** argv, const cast& own) {
  constexpr auto could_not_run = static_cast<int>(verdict::could_not_run);
  invocation given;
  const bool is_stock = std::filesystem::path{argv[0]}.filename() == "odeon-scenario";
  given.command = is_stock ? "odeon scenario" : shell_word(argv[0]);
  CLI::App cli{"Runs scripts that start a cluster, break it, and check what follows.",
               given.command};
  cli.set_version_flag("--version", "odeon-scenario " ODEON_VERSION);
  try {
    parse(cli, argc, argv, given);
    return run_all(given, roles{own});
  } catch (const CLI::ParseError& stop) {
    return cli.exit(stop) == 0 ? 0 : could_not_run;
  } catch (const std::exception& cause) {
    fmt::print(stderr, "{}: {}\n", given.command, cause.what());
    return could_not_run;
  }
}

}  // namespace odeon::scenario
