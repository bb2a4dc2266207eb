// The MPI baselines: mpirun -n 2 --bind-to none odeon-bench-mpi WORKLOAD. MPI's default error
// handler ends the job, so no call's status needs a check.

#include <mpi.h>

#include <array>
#include <map>
#include <numeric>
#include <string_view>

#include "ping_pong.hpp"

namespace bench {
namespace {

struct mpi_link {
  int peer;

  void send(words message) const {
    MPI_Send(message.data(), static_cast<int>(message.size()), MPI_UINT64_T, peer, 0,
             MPI_COMM_WORLD);
  }

  void receive(words message) const {
    MPI_Recv(message.data(), static_cast<int>(message.size()), MPI_UINT64_T, peer, 0,
             MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  }
};

/// Messages in flight between two acknowledgements.
constexpr int window = 64;

void send_windows(mpi_link& link, std::uint64_t windows) {
  std::array<std::uint64_t, window> values{};
  std::array<MPI_Request, window> requests{};
  std::uint64_t sent = 0;
  std::uint64_t sum = 0;
  for (std::uint64_t i = 0; i < windows; ++i) {
    for (std::size_t slot = 0; slot < window; ++slot) {
      values[slot] = sent++;
      MPI_Isend(&values[slot], 1, MPI_UINT64_T, link.peer, 0, MPI_COMM_WORLD, &requests[slot]);
    }
    MPI_Waitall(window, requests.data(), MPI_STATUSES_IGNORE);
    link.receive({&sum, 1});
  }
  verify(sum == sum_below(sent), "every message was handled once");
}

void receive_windows(mpi_link& link, std::uint64_t windows) {
  std::array<std::uint64_t, window> values{};
  std::array<MPI_Request, window> requests{};
  std::uint64_t sum = 0;
  for (std::uint64_t i = 0; i < windows; ++i) {
    for (std::size_t slot = 0; slot < window; ++slot) {
      MPI_Irecv(&values[slot], 1, MPI_UINT64_T, link.peer, 0, MPI_COMM_WORLD, &requests[slot]);
    }
    MPI_Waitall(window, requests.data(), MPI_STATUSES_IGNORE);
    sum = std::accumulate(values.begin(), values.end(), sum);
    link.send({&sum, 1});
  }
}

void measure_rate(mpi_link& link, int rank) {
  stopwatch watch;
  for (;;) {
    std::uint64_t windows = watch.next_batch();
    MPI_Bcast(&windows, 1, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    if (windows == 0) break;
    rank == 0 ? send_windows(link, windows) : receive_windows(link, windows);
  }
  if (rank == 0) print_figure(1e-6 * window / watch.seconds(), "M/s");
}

int run(std::span<char*> arguments) {
  const std::map<std::string_view, void (*)(mpi_link&, int)> workloads{
      {"latency", measure_latency},
      {"bandwidth", measure_bandwidth},
      {"rate", measure_rate},
  };
  const auto workload = pick_workload(workloads, arguments);
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  bind_to_cpu(rank);
  mpi_link link{1 - rank};
  workload(link, rank);
  return 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int status = bench::guarded([=] { return bench::run({argv, argv + argc}); });
  return status == 0 ? MPI_Finalize() : MPI_Abort(MPI_COMM_WORLD, status);
}
