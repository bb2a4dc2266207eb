// The solver of odeon-cg, with its kernels and its order of steps, on MPI.

#include <mpi.h>

#include <cstdint>
#include <vector>

#include "cg_problem.hpp"
#include "mpi_workloads.hpp"

namespace bench {
namespace {

/// Persistent requests for a matrix's halo. The receives come first, so they are posted first.
std::vector<MPI_Request> halo_requests(cg::local_matrix& matrix) {
  std::vector<MPI_Request> requests;
  for (const cg::halo_block& block : matrix.received()) {
    MPI_Recv_init(&matrix.halo()[block.offset], static_cast<int>(block.count), MPI_DOUBLE,
                  block.rank, 0, MPI_COMM_WORLD, &requests.emplace_back());
  }
  for (const cg::halo_block& block : matrix.sent()) {
    MPI_Send_init(&matrix.outgoing()[block.offset], static_cast<int>(block.count), MPI_DOUBLE,
                  block.rank, 0, MPI_COMM_WORLD, &requests.emplace_back());
  }
  return requests;
}

void total(std::span<double> sums) {
  MPI_Allreduce(MPI_IN_PLACE, sums.data(), static_cast<int>(sums.size()), MPI_DOUBLE, MPI_SUM,
                MPI_COMM_WORLD);
}

cg::solution solve(cg::local_matrix& matrix, std::vector<MPI_Request>& halo) {
  cg::iteration state{matrix, {}};
  const auto multiply = [&, requests = static_cast<int>(halo.size())] {
    if (requests > 0) MPI_Startall(requests, halo.data());
    state.multiply_own();
    MPI_Waitall(requests, halo.data(), MPI_STATUSES_IGNORE);
  };

  total(state.begin());
  while (state.next_direction()) {
    multiply();
    total(state.multiply_halo());
    total(state.step());
  }
  multiply();
  total(state.measure_residual());
  return state.finish();
}

}  // namespace

void conjugate_gradients(std::span<const std::string> arguments) {
  cg::share own;
  MPI_Comm_rank(MPI_COMM_WORLD, &own.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &own.ranks);
  cg_problem posed{arguments, own};
  std::vector<MPI_Request> halo = halo_requests(posed.matrix());
  cg::solution found;
  stopwatch watch;
  while (const auto solves = from_rank_0(watch.next_batch())) {
    for (std::uint64_t each = 0; each < solves; ++each) found = solve(posed.matrix(), halo);
  }
  for (MPI_Request& each : halo) MPI_Request_free(&each);
  posed.finish(found, watch);
}

}  // namespace bench
