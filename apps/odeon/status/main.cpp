// `odeon status`: a client that asks one question.

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdio>
#include <odeon/odeon.hpp>

#include "odeon/fabric/detail/base/posix.hpp"
#include "report.hpp"

namespace {

using namespace std::chrono_literals;

constexpr int usage_status = 2;

odeon::job_status ask(const std::string& address, const std::string& key_file) {
  odeon::config settings = *odeon::config::from_environment({.connect_timeout = 2s});
  if (!key_file.empty()) settings.key_file = key_file;
  // It may have been given the server's own settings, whose port is taken.
  settings.metrics.clear();
  // A job of its own, even inside another's allocation.
  const odeon::membership alone{
      .allgather = [](auto mine, auto all) { std::ranges::copy(mine, all.begin()); }};
  odeon::runtime rt{settings, alone};
  const odeon::server job = rt.connect(address).wait();
  // The server itself waits two seconds for its ranks.
  return job.status(odeon::options{.deadline = settings.connect_timeout + 5s}).wait();
}

int show_status(int argc, char** argv) {
  CLI::App cli{"Shows the ranks, actors, clients and channels of a service.", "odeon status"};
  cli.set_version_flag("--version", "odeon-status " ODEON_VERSION);
  std::string address;
  std::string key_file;
  bool wants_json = false;
  cli.add_option("HOST:PORT", address, "Where it listens; commas separate several")->required();
  cli.add_option("--key-file", key_file, "From odeon keygen; else the setting key_file")
      ->type_name("FILE");
  cli.add_flag("--json", wants_json, "Print one JSON object, which has more than the tables");
  try {
    cli.parse(argc, argv);
  } catch (const CLI::ParseError& stop) {
    return cli.exit(stop) == 0 ? 0 : usage_status;
  }
  const odeon::job_status job = ask(address, key_file);
  fmt::print("{}", wants_json ? odeon::status::as_json(job) : odeon::status::as_tables(job));
  if (std::fflush(stdout) != 0)
    throw odeon::detail::system_failure("cannot write to standard output");
  return 0;
}

}  // namespace

int main(int argc, char** argv) {
  try {
    return show_status(argc, argv);
  } catch (const odeon::error& failure) {
    fmt::print(stderr, "odeon: {}\n", odeon::status::as_text(failure.what()));
    return failure.code() == odeon::errc::invalid_argument ? usage_status : 1;
  } catch (const std::exception& failure) {
    fmt::print(stderr, "odeon: {}\n", failure.what());
    return 1;
  }
}
