// MPI's side of the rows that run on any number of ranks.

#pragma once

#include <mpi.h>

#include <cstdint>
#include <span>
#include <string>

namespace bench {

void post_scatter();
void rpc_scatter();
/// The `collective_sweep` that those words select.
void collectives(std::span<const std::string> selection);
/// The `cg_problem` that those words pose.
void conjugate_gradients(std::span<const std::string> arguments);

/// Gives every rank the value of rank 0, such as the length of the next batch.
inline std::uint64_t from_rank_0(std::uint64_t value) {
  MPI_Bcast(&value, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
  return value;
}

}  // namespace bench
