#include <malloc.h>
#include <mpi.h>

#include <string>
#include <vector>

#include "collective_trial.hpp"
#include "mpi_workloads.hpp"

namespace bench {
namespace {

struct communicators {
  int rank = 0;
  int ranks = 0;
  MPI_Comm reversed = MPI_COMM_NULL;
};

void echo(double* data, int count, const communicators& job) {
  const int last = job.ranks - 1;
  if (last == 0) return;
  if (job.rank == 0) {
    MPI_Send(data, count, MPI_DOUBLE, last, 0, MPI_COMM_WORLD);
    MPI_Recv(data, count, MPI_DOUBLE, last, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  } else if (job.rank == last) {
    MPI_Recv(data, count, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Send(data, count, MPI_DOUBLE, 0, 0, MPI_COMM_WORLD);
  }
}

void run_batch(collective kind, collective_trial& trial, std::uint64_t calls,
               const communicators& job) {
  MPI_Comm world = MPI_COMM_WORLD;
  const double* in = trial.input.data();
  double* out = trial.output.data();
  const int count = static_cast<int>(trial.count());
  const std::vector<int> counts(static_cast<std::size_t>(job.ranks), count);
  for (; calls > 0; --calls, trial.advance()) {
    switch (kind) {
      case collective::barrier:
        MPI_Barrier(world);
        break;
      case collective::allreduce:
        MPI_Allreduce(in, out, count, MPI_DOUBLE, MPI_SUM, world);
        break;
      case collective::reduce:
        MPI_Reduce(in, out, count, MPI_DOUBLE, MPI_SUM, trial.root(), world);
        break;
      case collective::reduce_scatter:
        // The call for equal blocks is a little faster for small ones. In Open MPI 4.1 it is
        // several times slower for large ones.
        if (count <= 128) {
          MPI_Reduce_scatter_block(in, out, count, MPI_DOUBLE, MPI_SUM, world);
        } else {
          MPI_Reduce_scatter(in, out, counts.data(), MPI_DOUBLE, MPI_SUM, world);
        }
        break;
      case collective::scan:
        MPI_Scan(in, out, count, MPI_DOUBLE, MPI_SUM, trial.is_reversed() ? job.reversed : world);
        break;
      case collective::broadcast:
        MPI_Bcast(out, count, MPI_DOUBLE, trial.root(), world);
        break;
      case collective::gather:
        MPI_Gather(in, count, MPI_DOUBLE, out, count, MPI_DOUBLE, trial.root(), world);
        break;
      case collective::scatter:
        MPI_Scatter(in, count, MPI_DOUBLE, out, count, MPI_DOUBLE, trial.root(), world);
        break;
      case collective::allgather:
        MPI_Allgather(in, count, MPI_DOUBLE, out, count, MPI_DOUBLE, world);
        break;
      case collective::alltoall:
        MPI_Alltoall(in, count, MPI_DOUBLE, out, count, MPI_DOUBLE, world);
        break;
      case collective::echo:
        echo(out, count, job);
        break;
    }
  }
}

}  // namespace

void collectives(std::span<const std::string> selection) {
  const collective_sweep sweep{selection};
  // MPI's reductions allocate scratch arrays in each call. glibc keeps them once they are freed, as
  // it does under `odeon::run`, or each call would fault them in again.
  mallopt(M_MMAP_MAX, 0);
  mallopt(M_TRIM_THRESHOLD, 256 << 20);
  communicators job;
  MPI_Comm_rank(MPI_COMM_WORLD, &job.rank);
  MPI_Comm_size(MPI_COMM_WORLD, &job.ranks);
  MPI_Comm_split(MPI_COMM_WORLD, 0, job.ranks - job.rank, &job.reversed);
  collective_trial trial{job.rank, job.ranks, sweep.time_per_case};
  for (const collective_case& next : sweep.cases) {
    trial.begin(next);
    while (const auto calls = trial.before_batch(from_rank_0(trial.next_batch()))) {
      run_batch(next.kind, trial, calls, job);
      MPI_Barrier(MPI_COMM_WORLD);
      trial.after_batch();
    }
    trial.print();
  }
  MPI_Comm_free(&job.reversed);
}

}  // namespace bench
