// The MPI baselines: mpirun -n 2 --bind-to none odeon-bench-mpi WORKLOAD. MPI's default error
// handler ends the job, so no call's status needs a check.

#include <mpi.h>

#include <array>
#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <string_view>
#include <vector>

#include "mpi_workloads.hpp"
#include "ping_pong.hpp"
#include "stencil.hpp"
#include "transfer_memory.hpp"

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
  while (const auto windows = from_rank_0(watch.next_batch())) {
    rank == 0 ? send_windows(link, windows) : receive_windows(link, windows);
  }
  if (rank == 0) print_rate(watch, window);
}

void measure_transfer(mpi_link& link, int rank) {
  transfer_memory memory{rank};
  stopwatch watch;
  while (const auto transfers = from_rank_0(watch.next_batch())) {
    for (std::uint64_t i = 0; i < transfers; ++i) {
      memory.before();
      rank == 0 ? link.send(memory.words) : link.receive(memory.words);
      memory.after();
    }
    MPI_Barrier(MPI_COMM_WORLD);
  }
  memory.finish(watch);
}

/// Into a window that MPI allocates, which lets it map the target's memory.
void measure_put(mpi_link& link, int rank) {
  std::uint64_t* word = nullptr;
  MPI_Win target = MPI_WIN_NULL;
  MPI_Win_allocate(sizeof *word, sizeof *word, MPI_INFO_NULL, MPI_COMM_WORLD,
                   static_cast<void*>(&word), &target);
  if (rank == 0) {
    MPI_Win_lock_all(0, target);
    stopwatch watch;
    while (const auto puts = watch.next_batch()) {
      for (std::uint64_t i = 1; i <= puts; ++i) {
        MPI_Put(&i, 1, MPI_UINT64_T, link.peer, 0, 1, MPI_UINT64_T, target);
        MPI_Win_flush(link.peer, target);
      }
      std::uint64_t last = 0;
      MPI_Get(&last, 1, MPI_UINT64_T, link.peer, 0, 1, MPI_UINT64_T, target);
      MPI_Win_flush(link.peer, target);
      verify(last == puts, "the last put is there");
    }
    MPI_Win_unlock_all(target);
    print_latency(watch);
  }
  MPI_Win_free(&target);
}

void measure_allreduce(mpi_link&, int rank) {
  stopwatch watch;
  while (const auto rounds = from_rank_0(watch.next_batch())) {
    for (std::uint64_t i = 0; i < rounds; ++i) {
      const auto mine = static_cast<double>(i);
      double sum = 0;
      MPI_Allreduce(&mine, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
      verify(sum == mine * 2, "the sum is right");
    }
  }
  if (rank == 0) print_latency(watch);
}

void measure_task_grain(mpi_link& link, int rank) {
  grain_search search;
  for (;;) {
    graph_size size = search.next();
    MPI_Bcast(size.data(), 2, MPI_UINT64_T, 0, MPI_COMM_WORLD);
    const auto [length, steps] = size;
    if (length == 0) break;
    auto own = static_cast<std::uint64_t>(rank);
    for (std::uint64_t step = 0; step < steps; ++step) {
      std::uint64_t theirs = 0;
      MPI_Sendrecv(&own, 1, MPI_UINT64_T, link.peer, 0, &theirs, 1, MPI_UINT64_T, link.peer, 0,
                   MPI_COMM_WORLD, MPI_STATUS_IGNORE);
      own = stencil_task(own, theirs, length);
    }
    if (rank == 0) search.record(own);
  }
  if (rank == 0) search.print();
}

int run(std::span<char*> arguments) {
  std::vector<std::string> further;
  if (arguments.size() > 2) further.assign(arguments.begin() + 2, arguments.end());
  const std::map<std::string_view, std::function<void(mpi_link&, int)>> workloads{
      {"latency", measure_latency<mpi_link>},
      {"sizes", measure_sizes<mpi_link>},
      {"bandwidth", measure_bandwidth<mpi_link>},
      {"rate", measure_rate},
      {"put", measure_put},
      {"allreduce", measure_allreduce},
      {"collectives", [&](mpi_link&, int) { collectives(further); }},
      {"cg", [&](mpi_link&, int) { conjugate_gradients(further); }},
      {"transfer", measure_transfer},
      {"task-grain", measure_task_grain},
      {"post-scatter", [](mpi_link&, int) { post_scatter(); }},
      {"rpc-scatter", [](mpi_link&, int) { rpc_scatter(); }},
  };
  const auto& workload = pick_workload(workloads, arguments);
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
