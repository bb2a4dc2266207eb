#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>

#include "grid.hpp"

namespace heat {

/// What the command line asks for.
struct options {
  /// Only if there is no input.
  triple size{};
  std::optional<std::string> input;
  std::size_t steps = 0;
  std::optional<std::string> output;
  /// 0 if it is not given.
  std::size_t every = 0;
  bool overwrite = false;
};

/// Throws a `CLI::ParseError`, which `cli` can then report.
options parse_options(CLI::App& cli, int argc, char** argv);

}  // namespace heat
