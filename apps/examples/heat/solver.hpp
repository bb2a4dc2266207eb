#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <odeon/odeon.hpp>
#include <optional>
#include <string>

#include "files.hpp"
#include "grid.hpp"

namespace heat {

struct problem {
  triple size{};  ///< None is 0.
  std::size_t steps = 0;
  /// The initial field, of that size. Without one, it is made from each cell's index.
  std::optional<stored_field> input{};
  /// Gets a snapshot after each `every` steps. If that is 0, it gets the last field alone.
  std::optional<std::string> output{};
  bool may_overwrite = false;
  std::size_t every = 0;
  /// Told how many steps the first box has taken, on rank 0's scheduler. May be empty.
  std::function<void(std::size_t)> on_step{};
};

/// Diffuses the initial field on all ranks and workers, closes the files, and gives the last
/// field's checksum. Collective: every rank passes the same problem, which must outlive the task.
odeon::task<std::uint64_t> solve(odeon::runtime& rt, const problem& posed);

}  // namespace heat
