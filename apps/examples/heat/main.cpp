#include <fmt/core.h>
#include <unistd.h>

#include <cerrno>
#include <chrono>
#include <cstdio>
#include <odeon/odeon.hpp>
#include <system_error>

#include "options.hpp"
#include "solver.hpp"

namespace {

/// The input comes first, so that a bad one leaves an old output alone.
odeon::task<> open_files(odeon::runtime& rt, const heat::options& given, heat::problem& posed) {
  if (given.input) {
    const heat::stored_field input = co_await heat::open_input(rt, *given.input);
    std::ranges::copy(input.u.shape(), posed.size.begin());
    posed.input = input;
  }
  if (given.output)
    posed.output = co_await heat::create_output(rt, *given.output, posed.size, given.overwrite);
}

odeon::task<int> app(odeon::runtime& rt, int argc, char** argv) {
  CLI::App cli{
      "Diffuses heat on a periodic grid, and prints a checksum of the field.\n"
      "To use two processes: odeon run -n 2 odeon-heat --size 64,64,64 --steps 100",
      "odeon-heat"};
  heat::options given;
  heat::problem posed;
  // Every rank meets the same refusal, and one explanation is enough.
  try {
    given = heat::parse_options(cli, argc, argv);
    posed = {.size = given.size, .steps = given.steps, .every = given.every};
    co_await open_files(rt, given, posed);
  } catch (const CLI::ParseError& stop) {
    co_return rt.rank() == 0 ? cli.exit(stop) : 0;
  } catch (const odeon::error& cause) {
    if (rt.rank() != 0) co_return 0;
    const bool is_in_the_way = cause.code() == odeon::errc::already_exists;
    fmt::print(stderr, "odeon-heat: {}{}\n", cause.what(),
               is_in_the_way ? "; --overwrite replaces it" : "");
    co_return 1;
  }

  if (::isatty(STDERR_FILENO) != 0) {
    posed.on_step = [&rt, &posed, shown = rt.now()](std::size_t step) mutable {
      if (rt.now() - shown < std::chrono::milliseconds{250}) return;
      shown = rt.now();
      fmt::print(stderr, "step {} of {}\r", step, posed.steps);
    };
  }

  const std::uint64_t checksum = co_await heat::solve(rt, posed);
  if (rt.rank() != 0) co_return 0;
  if (posed.on_step) fmt::print(stderr, "\033[K");
  fmt::print("checksum {:016x}\n", checksum);
  if (std::fflush(stdout) != 0)
    throw std::system_error{errno, std::generic_category(), "standard output"};
  co_return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return odeon::run(argc, argv, [=](odeon::runtime& rt) { return app(rt, argc, argv); });
}
