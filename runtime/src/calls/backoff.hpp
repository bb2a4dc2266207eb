#pragma once

// The pauses of a task that has to look at something now and then.

#include <algorithm>

#include "odeon/fabric/clock.hpp"

namespace odeon::detail {

inline constexpr duration first_pause = std::chrono::microseconds{20};

inline duration longer(duration pause) noexcept {
  return std::min<duration>(2 * pause, std::chrono::milliseconds{10});
}

}  // namespace odeon::detail
