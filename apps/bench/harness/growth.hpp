#pragma once

#include "studies.hpp"

namespace bench {

/// How each example's time and memory grow, from a usual size to one of ten times the work or more.
void measure_growth(const programs& at, const point_observer& report);

}  // namespace bench
