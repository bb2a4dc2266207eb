#pragma once

#include <filesystem>
#include <odeon/io.hpp>
#include <odeon/odeon.hpp>

#include "grid.hpp"

namespace heat {

/// Beyond any memory, and low enough that no index overflows.
inline constexpr std::size_t most_cells = std::size_t{1} << 48;

/// An open file, and its dataset `/u`.
struct stored_field {
  odeon::io::file file;
  odeon::io::blob<double> u;
};

/// Collective. Fails unless `/u` has three axes and at least one cell.
odeon::task<stored_field> open_input(odeon::runtime& rt, std::filesystem::path path);

/// Collective. Its `/u` has a fourth axis in front, which gains a position with each snapshot.
odeon::task<stored_field> create_output(odeon::runtime& rt, std::filesystem::path path, triple size,
                                        bool may_overwrite);

}  // namespace heat
