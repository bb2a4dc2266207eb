#pragma once

// A part's values as bytes, to and from the program.

#include <cstdint>
#include <memory>
#include <vector>

#include "odeon/io/detail/checkpoint/checkpoint_part.hpp"

namespace odeon::io::detail {

/// This rank's values of one part. A value's number is its element's, or its rank.
struct pieces {
  std::vector<std::int64_t> numbers;
  std::vector<std::vector<std::uint8_t>> values{};
  /// As `array_core::census` gives it.
  std::uint64_t moves = 0;
};

/// Collective: throws on every rank the failure of the first that has one.
task<> agree_on(runtime& rt, result<> own);

/// With no values yet.
pieces own_pieces(runtime& rt, const checkpoint_part& part);
/// "element 3", or "rank 3".
std::string name_of_piece(const checkpoint_part& part, std::int64_t number);

/// Collective. The values of every part at one quiet moment.
task<std::vector<pieces>> take_all(runtime& rt, const std::vector<checkpoint_part>& parts);
/// Collective. If an element cannot take its value just now, it throws before anything has changed.
task<> give_all(runtime& rt, const std::vector<checkpoint_part>& parts,
                std::vector<std::shared_ptr<const pieces>> values);

/// Throws unless every value decodes.
void try_pieces(const checkpoint_part& part, const pieces& own);

}  // namespace odeon::io::detail
