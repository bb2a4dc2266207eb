#pragma once

#include <span>

namespace bench {

/// MPI's side of the `collective_sweep` that those words select, on any number of ranks.
void collectives(std::span<char*> selection);

}  // namespace bench
