#pragma once

#include <cstddef>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "compare.hpp"
#include "programs.hpp"

namespace bench {

/// Where a case lies in a sweep of collectives.
struct swept_place {
  std::string_view operation;
  std::size_t bytes;
  std::string_view network;
  int ranks;
};

/// One comparison of Odeon with a baseline.
struct row {
  std::string name;
  metric kind;
  double target;  ///< The speedup that Odeon aims for.
  std::string_view baseline_name;
  std::function<contest(const programs&, metric)> prepare;
  /// If it is one case of a family, whose figure is that of its worst case.
  std::string family{};
  std::optional<swept_place> swept{};
  /// Whether it can be that worst case. Otherwise it is only reported, and has no target.
  bool counts = true;
  /// Of the line for a whole family: the name of its worst case.
  std::string worst_case{};
};

/// Every row that has jobs of its own, in the order in which they run.
std::vector<row> all_rows();

}  // namespace bench
