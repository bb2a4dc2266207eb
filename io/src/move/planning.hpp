#pragma once

#include "move/stage.hpp"
#include "site/site.hpp"

namespace odeon::io::detail {

/// Throws if the shape is too large.
void add_share(stage& plan, const dataset& target, const dims& shape,
               std::shared_ptr<const batch> owner, const file_limits& limits);

/// Extends the datasets, and finds the places of their elements and the rank for each window.
/// Unless the stage is alone, it is collective, and all ranks get the same fault.
task<fault> complete_plan(site& here, stage& plan);

}  // namespace odeon::io::detail
