#include "options.hpp"

#include <charconv>
#include <string_view>

#include "files.hpp"

namespace heat {
namespace {

/// CLI11 would take 010 as octal, and let a negative number wrap round.
bool parse_number(std::string_view text, std::size_t& number) {
  const auto [end, failure] = std::from_chars(text.begin(), text.end(), number);
  return failure == std::errc{} && end == text.end();
}

triple parse_size(const std::string& text) {
  triple size{};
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

}  // namespace

options parse_options(CLI::App& cli, int argc, char** argv) {
  options given;
  std::optional<std::string> size;
  std::string steps;
  std::optional<std::string> every;
  CLI::Option* input =
      cli.add_option("--input", given.input, "Start from the 3-D dataset /u of an HDF5 file");
  input->type_name("IN.h5");
  cli.add_option("--size", size, "Or from noise, with this many cells along each axis")
      ->type_name("NZ,NY,NX")
      ->excludes(input);
  cli.add_option("--steps", steps, "Steps in time")->type_name("S")->required();
  CLI::Option* output = cli.add_option("--output", given.output,
                                       "Write snapshots to the 4-D dataset /u of a new file");
  output->type_name("OUT.h5");
  cli.add_option("--every", every, "Take one after every K steps, and not only the last")
      ->type_name("K")
      ->needs(output);
  cli.add_flag("--overwrite", given.overwrite, "Replace OUT.h5 if it exists")->needs(output);
  cli.parse(argc, argv);

  if (!size && !given.input) throw CLI::RequiredError{"--input or --size"};
  if (size) given.size = parse_size(*size);
  if (!parse_number(steps, given.steps))
    throw CLI::ValidationError{"--steps", "'" + steps + "' is not a number from 0 up"};
  if (every && (!parse_number(*every, given.every) || given.every == 0))
    throw CLI::ValidationError{"--every", "'" + *every + "' is not a number from 1 up"};
  return given;
}

}  // namespace heat
