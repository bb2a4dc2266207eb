#pragma once

// Large runs go between the program's memory and the file with no copy.

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "move/stage.hpp"
#include "odeon/io/options.hpp"
#include "odeon/io/storage.hpp"

namespace odeon::io::detail {

struct segment {
  /// None for elements that have never been written.
  std::optional<std::uint64_t> address;
  std::span<std::byte> memory;
};

/// In program order. Empty unless the duty is all that rank's, and is better done without a window.
std::vector<segment> direct_segments(const duty& job, int member, bool is_read);

/// Both may block.
file_statistics write_segments(stored_file& file, std::span<const segment> segments);
file_statistics read_segments(stored_file& file, std::span<const segment> segments,
                              const layout& facts);

}  // namespace odeon::io::detail
