#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "programs.hpp"

namespace bench {

/// A figure that has no target.
struct point {
  std::string name;
  std::string series;
  /// Its place in the series: a size, a percentile, a factor, or a number of ranks or threads.
  double at = 0;
  std::string_view unit;
  double ours = 0;
};

/// A point is the median of this many.
inline constexpr int runs_in_a_study = 3;

using point_observer = std::function<void(const point&)>;

struct study {
  std::string_view name;
  void (*measure)(const programs& at, const point_observer& report);
};

std::vector<study> all_studies();

}  // namespace bench
