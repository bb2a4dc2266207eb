#pragma once

#include "outcome.hpp"
#include "process.hpp"
#include "roles.hpp"

namespace odeon::scenario {

/// Runs a script, as all that this process does, and sends its `outcome` on the line. After a
/// failure it exits. Files that the script makes go into `folder`.
void direct(const run_options& options, roles own, const std::string& folder, line& parent);

}  // namespace odeon::scenario
