#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "odeon/actors/message.hpp"

namespace odeon::detail {

struct element_load {
  std::int64_t number;
  std::int64_t rank;
  std::int64_t nanoseconds;
};

ODEON_MESSAGE(element_load, "odeon.element_load")

/// Takes elements from the busiest rank to the idlest for as long as that helps, and until none is
/// 2% above the mean. Gives those that move, each once and with its new rank.
std::vector<element_load> even_out(std::span<const element_load> loads, int ranks);

}  // namespace odeon::detail
