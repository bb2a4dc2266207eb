#pragma once

#include <functional>
#include <string_view>
#include <vector>

#include "compare.hpp"
#include "programs.hpp"

namespace bench {

/// One comparison of Odeon with a baseline.
struct row {
  std::string_view name;
  metric kind;
  double target;  ///< The speedup that Odeon aims for.
  std::string_view baseline_name;
  std::function<contest(const programs&, metric)> prepare;
};

/// Every row, in the order in which they run.
std::vector<row> all_rows();

}  // namespace bench
