#pragma once

namespace bench {

/// MPI's side of the rows of these names, on any number of ranks.
void post_scatter();
void rpc_scatter();

}  // namespace bench
