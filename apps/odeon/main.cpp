// The command line of `odeon`.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <cstdio>
#include <string>
#include <vector>

#include "commands.hpp"
#include "odeon/fabric/detail/base/descriptors.hpp"
#include "odeon/runtime/detail/launch/settings.hpp"
#include "odeon/runtime/detail/launch/standard_output.hpp"
#include "odeon/version.hpp"

namespace {

using odeon::detail::all_settings;
using odeon::detail::setting;
using words = std::vector<std::string>;

constexpr int usage_status = 2;
constexpr int most_ranks = 4096;

/// A subcommand that is the program `odeon-NAME`, so that what it links does not slow every job.
struct other_program {
  std::string_view name;
  std::string_view help;
};

constexpr std::array other_programs{
    other_program{"bench", "Measure Odeon against its baselines"},
    other_program{"scenario", "Run scripts that break a cluster and check what follows"},
    other_program{"selftest",
                  "Check every pair of hosts, and a file system; start it like any job"},
    other_program{"status", "Show the ranks, actors, clients and channels of a service"}};

CLI::Option* add_job_options(CLI::App& command, int& ranks) {
  CLI::Option* count = command.add_option("-n,--ranks", ranks, "Processes in the job")
                           ->check(CLI::Range(1, most_ranks).description(""))
                           ->type_name("COUNT");
  for (const setting& each : all_settings())
    (each.kind.empty() ? command.add_flag(each.flag())
                       : command.add_option(each.flag())
                             ->type_name(std::string{each.kind})
                             ->default_str(each.show({})))
        ->description(std::string{each.help})
        ->multi_option_policy(CLI::MultiOptionPolicy::TakeLast)
        ->group("Settings (also ODEON_NAME, or a key in the TOML file that ODEON_CONFIG names)");
  return count;
}

odeon::config settings_of(const CLI::App& command, std::vector<std::string_view>& given) {
  odeon::config settings = *odeon::detail::read_settings({}, &given);
  for (const setting& each : all_settings())
    for (const std::string& text : command.get_option(each.flag())->results()) {
      each.assign(settings, text, each.flag()).value();
      given.push_back(each.name);
    }
  settings.validate().value();
  return settings;
}

/// Removes and returns the words that belong to another program. CLI11 never sees them, because it
/// would act on those that look like options, subcommands or lists.
words take_foreign_words(words& line, const CLI::App& run) {
  if (line.empty()) return {};
  const bool running = line[0] == run.get_name();
  if (!running && std::ranges::count(other_programs, line[0], &other_program::name) == 0) return {};
  auto ours = line.begin() + 1;
  while (running && ours != line.end() && ours->starts_with('-') && *ours != "--") {
    const CLI::Option* option = run.get_option_no_throw(*ours++);
    if (option != nullptr && option->get_expected() != 0 && ours != line.end()) ++ours;
  }
  const bool marked = running && ours != line.end() && *ours == "--";
  words foreign{marked ? ours + 1 : ours, line.end()};
  line.erase(ours, line.end());
  return foreign;
}

int dispatch(words line) {
  CLI::App app{"Runs and inspects jobs of the Odeon actor runtime.", "odeon"};
  app.set_version_flag("--version", "odeon " ODEON_VERSION);
  app.require_subcommand(0, 1);
  app.failure_message([](const CLI::App*, const CLI::Error& failure) {
    return fmt::format("odeon: {}\nRun with --help for more information.\n", failure.what());
  });

  int ranks = 1;
  CLI::App& run = *app.add_subcommand("run", "Start a job on this host");
  run.footer(
      "After the options come PROGRAM and its arguments. PROGRAM is looked for on PATH, then "
      "beside odeon.");
  add_job_options(run, ranks)->required();
  CLI::App& info = *app.add_subcommand("info", "Show transports, devices, topology and placement");
  add_job_options(info, ranks)->default_str("1");
  for (const other_program& each : other_programs)
    app.add_subcommand(std::string{each.name}, std::string{each.help});
  std::string path;
  CLI::App& recover =
      *app.add_subcommand("recover", "Finish a flush of an HDF5 file that was cut short");
  recover.add_option("FILE", path, "The HDF5 file, not its journal")->required();

  CLI::App& keygen =
      *app.add_subcommand("keygen", "Make the key that a service and its clients share");
  keygen.add_option("FILE", path, "A new file, which only you may read")->required();

  CLI::App& fresh =
      *app.add_subcommand("new", "Write a small project: an actor, a scenario and a CMake file");
  fresh.add_option("DIR", path, "A new or empty folder")->required();

  const words foreign = take_foreign_words(line, run);
  try {
    std::ranges::reverse(line);  // CLI11 takes words from the back.
    app.parse(line);
    if (app.get_subcommands().empty())
      throw CLI::RequiredError{
          "One of new, run, info, bench, scenario, selftest, status, keygen and recover"};
    if (run && foreign.empty()) throw CLI::RequiredError{"PROGRAM"};
  } catch (const CLI::ParseError& failure) {
    return app.exit(failure) == 0 ? 0 : usage_status;
  }

  std::vector<std::string_view> given;
  if (run) return odeon::command::run(ranks, settings_of(run, given), given, foreign);
  if (info) return odeon::command::info(ranks, settings_of(info, given));
  if (keygen) return odeon::command::keygen(path);
  if (fresh) return odeon::command::new_project(path);
  if constexpr (ODEON_WITH_HDF5 == 1)
    if (recover) return odeon::command::recover(path);
  return odeon::command::become("odeon-" + app.get_subcommands().front()->get_name(), foreign);
}

}  // namespace

int main(int argc, char** argv) {
  try {
    odeon::detail::fill_standard_descriptors().value();
    const int status = dispatch({argv + 1, argv + argc});
    if (status == 0) odeon::detail::complete_output().value();
    return status;
  } catch (const odeon::error& failure) {
    fmt::print(stderr, "odeon: {}\n", failure.what());
    return failure.code() == odeon::errc::invalid_argument ? usage_status : 1;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "odeon: {}\n", failure.what());
    return 1;
  }
}
