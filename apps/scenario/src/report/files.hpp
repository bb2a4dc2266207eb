#pragma once

#include <ostream>
#include <span>
#include <string>

#include "outcome.hpp"

namespace odeon::scenario {

/// All the runs of one script.
struct script_report {
  /// Of the last.
  run_options options;
  outcome ended;
  std::string explanation;
  double seconds = 0;
};

void write_junit(std::ostream& out, std::span<const script_report> all);

/// A page that needs no other file, with a sequence chart of the last run's events.
void write_chart(std::ostream& out, const script_report& report);

}  // namespace odeon::scenario
