#pragma once

#include <functional>
#include <string_view>

#include "programs.hpp"

namespace bench {

/// Something that Odeon costs, and the most that it may.
struct cost {
  std::string_view name;
  std::string_view unit;
  double ours = 0;
  double limit = 0;
};

/// Measures the cost of starting, of idling, of a silent peer, of a flood and of more ranks than
/// cores. Tells `on_step` what comes next, and `on_cost` each figure.
void measure_footprint(const programs& at, const std::function<void(std::string_view)>& on_step,
                       const std::function<void(const cost&)>& on_cost);

}  // namespace bench
