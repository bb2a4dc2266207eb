#include <fmt/format.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cerrno>
#include <cstdio>
#include <odeon/odeon.hpp>
#include <system_error>

#include "cloud.hpp"

namespace {

particles::problem parse_problem(CLI::App& cli, int argc, char** argv) {
  constexpr std::int64_t most = 1'000'000'000;
  const CLI::Range from_0{std::int64_t{0}, most};
  particles::problem posed;
  cli.option_defaults()->always_capture_default();
  cli.add_option("--side", posed.side, "Cells along each axis")->check(CLI::Range(1, 2000));
  cli.add_option("--particles", posed.count, "Particles in the cloud")
      ->check(CLI::Range(0, 100'000'000));
  cli.add_option("--steps", posed.steps, "Steps in time")->check(from_0);
  cli.add_option("--rebalance", posed.rebalance_every, "Steps between rebalancings; 0 for none")
      ->check(from_0);
  CLI::Option* file = cli.add_option("--checkpoint", posed.checkpoint,
                                     "Save to this file, and go on from it if it is there");
  file->type_name("FILE.h5");
  cli.add_option("--every", posed.checkpoint_every, "Steps between checkpoints")
      ->check(CLI::Range(std::int64_t{1}, most))
      ->needs(file);
  cli.parse(argc, argv);
  if (file->count() != 0 && posed.checkpoint.empty())
    throw CLI::ValidationError{"--checkpoint", "the name is empty"};
  return posed;
}

odeon::task<int> app(odeon::runtime& rt, int argc, char** argv) {
  CLI::App cli{
      "Lets a cloud of particles drift over cells, and prints a checksum of where they end.\n"
      "To use two processes: odeon run -n 2 odeon-particles --checkpoint cloud.h5",
      "odeon-particles"};
  cli.set_version_flag("--version", "odeon-particles " ODEON_VERSION);
  const bool shows_steps = ::isatty(STDERR_FILENO) != 0;
  particles::summary sum;
  // Every rank meets the same refusal, and one explanation is enough.
  try {
    particles::problem posed = parse_problem(cli, argc, argv);
    posed.on_restart = [](std::int64_t done) {
      fmt::print(stderr, "odeon-particles: going on from step {}\n", done);
    };
    if (shows_steps)
      posed.on_step = [steps = posed.steps](std::int64_t done) {
        fmt::print(stderr, "step {} of {}\r", done, steps);
      };
    sum = co_await particles::simulate(rt, posed);
  } catch (const CLI::ParseError& stop) {
    co_return rt.rank() == 0 && cli.exit(stop) != 0 ? 2 : 0;
  } catch (const odeon::error& cause) {
    // These may reach only some ranks.
    if (cause.code() == odeon::errc::actor_error || cause.code() == odeon::errc::peer_lost) throw;
    if (rt.rank() != 0) co_return 0;
    fmt::print(stderr, "odeon-particles: {}\n", cause.what());
    co_return 1;
  }

  if (rt.rank() != 0) co_return 0;
  if (shows_steps) fmt::print(stderr, "\033[K");
  fmt::print("particles {} checksum {:016x}\n", sum.count, sum.checksum);
  if (std::fflush(stdout) != 0)
    throw std::system_error{errno, std::generic_category(), "standard output"};
  co_return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return odeon::run(argc, argv, [=](odeon::runtime& rt) { return app(rt, argc, argv); });
}
