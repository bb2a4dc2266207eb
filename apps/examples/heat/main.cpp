#include <fmt/core.h>
#include <unistd.h>

#include <CLI/CLI.hpp>
#include <cerrno>
#include <charconv>
#include <chrono>
#include <cstdio>
#include <fstream>
#include <odeon/odeon.hpp>
#include <string>
#include <string_view>
#include <system_error>

#include "solver.hpp"

namespace {

/// Beyond any memory, and low enough that no index overflows.
constexpr std::size_t most_cells = std::size_t{1} << 48;

/// CLI11 would take 010 as octal, and let a negative number wrap round.
bool parse_number(std::string_view text, std::size_t& number) {
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  return failure == std::errc{} && end == text.end();
}

heat::triple parse_size(const std::string& text) {
  heat::triple size{};
  std::size_t cells = 1;
  std::string_view rest = text;
  for (std::size_t& extent : size) {
    const std::size_t end = &extent == &size.back() ? rest.size() : rest.find(',');
    if (end == rest.npos || !parse_number(rest.substr(0, end), extent) || extent == 0)
      throw CLI::ValidationError{"--size", "'" + text + "' is not three numbers above 0: NZ,NY,NX"};
    if (extent > most_cells / cells)
      throw CLI::ValidationError{"--size", "'" + text + "' is more than 2^48 cells"};
    cells *= extent;
    rest.remove_prefix(std::min(end + 1, rest.size()));
  }
  return size;
}

void check_written(bool succeeded, const std::string& name) {
  if (!succeeded) throw std::system_error{errno, std::generic_category(), name};
}

odeon::task<int> app(odeon::runtime& rt, int argc, char** argv) {
  heat::problem posed;
  std::string size;
  std::string steps;
  std::string path;
  CLI::App cli{
      "Diffuses heat on a periodic grid, and prints a checksum of the field.\n"
      "To use two processes: odeon run -n 2 odeon-heat --size 64,64,64 --steps 100",
      "odeon-heat"};
  cli.add_option("--size", size, "Cells along each axis")->type_name("NZ,NY,NX")->required();
  cli.add_option("--steps", steps, "Steps in time")->type_name("S")->required();
  cli.add_option("--output", path, "Also write the field, as raw doubles")->type_name("FILE");
  try {
    cli.parse(argc, argv);
    posed.size = parse_size(size);
    posed.wants_field = cli.count("--output") != 0;
    if (!parse_number(steps, posed.steps))
      throw CLI::ValidationError{"--steps", "'" + steps + "' is not a number from 0 up"};
  } catch (const CLI::ParseError& stop) {
    // Every rank has the same arguments, and one explanation is enough.
    co_return rt.rank() == 0 ? cli.exit(stop) : 0;
  }

  std::ofstream file;
  if (rt.rank() == 0 && posed.wants_field) {
    file.open(path, std::ios::binary);
    check_written(file.is_open(), path);
  }
  if (::isatty(STDERR_FILENO) != 0) {
    posed.on_step = [&rt, &posed, shown = rt.now()](std::size_t step) mutable {
      if (rt.now() - shown < std::chrono::milliseconds{250}) return;
      shown = rt.now();
      fmt::print(stderr, "step {} of {}\r", step, posed.steps);
    };
  }

  const heat::solution found = co_await heat::solve(rt, posed);
  if (rt.rank() != 0) co_return 0;
  if (posed.on_step) fmt::print(stderr, "\033[K");
  if (posed.wants_field) {
    const auto bytes = std::as_bytes(std::span{found.field});
    file.write(reinterpret_cast<const char*>(bytes.data()), std::ssize(bytes));
    file.close();
    check_written(file.good(), path);
  }
  fmt::print("checksum {:016x}\n", found.checksum);
  check_written(std::fflush(stdout) == 0, "standard output");
  co_return 0;
}

}  // namespace

int main(int argc, char** argv) {
  return odeon::run(argc, argv, [=](odeon::runtime& rt) { return app(rt, argc, argv); });
}
