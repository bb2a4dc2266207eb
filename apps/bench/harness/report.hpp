// Each function returns one line, without its end.

#pragma once

#include <string>

#include "compare.hpp"
#include "footprint.hpp"
#include "rows.hpp"
#include "studies.hpp"

namespace bench {

/// Every object has `name`, `unit`, `ours`, `baseline`, `baseline_name` and `speedup`, null where
/// there is no such thing.
std::string json_line(const row& measured, const comparison& result);
std::string json_line(const cost& measured);
std::string json_line(const point& measured);

std::string rows_heading();
std::string table_line(const row& measured, const comparison& result);

std::string costs_heading();
std::string table_line(const cost& measured);

std::string points_heading();
std::string table_line(const point& measured);

}  // namespace bench
