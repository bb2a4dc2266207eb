#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "compare.hpp"
#include "programs.hpp"

namespace bench {

/// One comparison of Odeon with a baseline.
struct row {
  std::string name;
  metric kind;
  double target;  ///< The speedup that Odeon aims for.
  std::string_view baseline_name;
  std::function<contest(const programs&, metric)> prepare;
  /// If it is one case of a family, whose figure is that of its worst case.
  std::string_view family{};
};

/// Every row, in the order in which they run.
std::vector<row> all_rows();

}  // namespace bench
