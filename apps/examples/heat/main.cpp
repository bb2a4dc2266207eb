#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <odeon/odeon.hpp>
#include <system_error>

#include "options.hpp"
#include "solver.hpp"

namespace {

odeon::task<std::uint64_t> solve(odeon::runtime& rt, const heat::options& given) {
  heat::problem posed{.size = given.size,
                      .steps = given.steps,
                      .output = given.output,
                      .may_overwrite = given.overwrite,
                      .every = given.every};
  if (given.input) {
    posed.input = co_await heat::open_input(rt, *given.input);
    std::ranges::copy(posed.input->u.shape(), posed.size.begin());
  }
  if (rt.rank() == 0 && given.every > given.steps)
    fmt::print(stderr, "odeon-heat: --every is above --steps, so the output has no snapshot\n");
  if (::isatty(STDERR_FILENO) != 0) {
    posed.on_step = [&rt, &posed, shown = rt.now()](std::size_t step) mutable {
      if (rt.now() - shown < std::chrono::milliseconds{250}) return;
      shown = rt.now();
      fmt::print(stderr, "step {} of {}\r", step, posed.steps);
    };
  }

  const std::uint64_t checksum = co_await heat::solve(rt, posed);
  if (rt.rank() == 0 && posed.on_step) fmt::print(stderr, "\033[K");
  co_return checksum;
}

odeon::task<int> app(odeon::runtime& rt, int argc, char** argv) {
  CLI::App cli{
      "Diffuses heat on a periodic grid, and prints a checksum of the field.\n"
      "To use two processes: odeon run -n 2 odeon-heat --size 64,64,64 --steps 100",
      "odeon-heat"};
  cli.set_version_flag("--version", "odeon-heat " ODEON_VERSION);
  std::uint64_t checksum = 0;
  // Every rank meets the same refusal, and one explanation is enough.
  try {
    const heat::options given = heat::parse_options(cli, argc, argv);
    checksum = co_await solve(rt, given);
  } catch (const CLI::ParseError& stop) {
    co_return rt.rank() == 0 && cli.exit(stop) != 0 ? 2 : 0;
  } catch (const odeon::error& cause) {
    // These two may reach only some ranks.
    if (cause.code() == odeon::errc::out_of_memory || cause.code() == odeon::errc::peer_lost) throw;
    if (rt.rank() != 0) co_return 0;
    const bool is_in_the_way = cause.code() == odeon::errc::already_exists;
    fmt::print(stderr, "odeon-heat: {}{}\n", cause.what(),
               is_in_the_way ? "; --overwrite replaces it" : "");
    co_return 1;
  }

  if (rt.rank() != 0) co_return 0;
  fmt::print("checksum {:016x}\n", checksum);
  if (std::fflush(stdout) != 0)
    throw std::system_error{errno, std::generic_category(), "standard output"};
  co_return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return odeon::run(argc, argv, [=](odeon::runtime& rt) { return app(rt, argc, argv); });
}
