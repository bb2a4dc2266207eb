#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "odeon/fabric/memory.hpp"

/// The bytes of a pattern are numbered run by run, the innermost axis first. That number is a
/// position, and packed bytes lie in that order.
namespace odeon::fabric {

/// How many bytes it moves. Nothing, if it has too many axes or that overflows.
[[nodiscard]] std::optional<std::uint64_t> size_of(const pattern& shape) noexcept;

/// The same bytes in the same order, with the longest runs and the fewest axes. Only for a pattern
/// that has a size.
[[nodiscard]] pattern simplified(const pattern& shape) noexcept;

/// Where a byte lies on each side.
struct run_place {
  std::uint64_t local = 0;
  std::uint64_t remote = 0;
  /// Each counts the one that it is in.
  std::uint64_t bytes_left_in_run = 0;
  std::uint64_t runs_left_in_row = 1;
};

/// Only for a position below the size.
[[nodiscard]] run_place locate(const pattern& shape, std::uint64_t position) noexcept;

enum class layout : std::uint8_t { local, remote, packed };

/// Copies `size` bytes from `position` on. A packed side starts at that position, and the others at
/// the pattern's first byte.
void copy_runs(const pattern& shape, std::uint64_t position, std::uint64_t size,
               const std::byte* from, layout from_layout, std::byte* to, layout to_layout) noexcept;

}  // namespace odeon::fabric
