#pragma once

#include "odeon/fabric/result.hpp"

namespace odeon::detail {

/// From now on, `stdout` and `std::cout` write each line as it ends, with one system call. So the
/// lines of ranks that share a file stay whole, and a rank that is killed has kept none back.
void write_output_by_lines();

/// Writes out what the program has printed, unless another thread stays in the middle of printing.
void flush_output() noexcept;

/// Writes out what the program has printed, and fails if any of it was lost, now or earlier.
result<> complete_output();

}  // namespace odeon::detail
