// An MPI program that keeps its own communication, and uses Odeon only to write an HDF5 file.
//
//   mpirun -n 3 ./mpi_output out.h5 && h5dump out.h5

#include <mpi.h>

#include <cstdio>
#include <numeric>
#include <odeon/io.hpp>
#include <span>
#include <vector>

namespace {

namespace io = odeon::io;

constexpr int width = 4;  // cells in each rank
constexpr int steps = 5;

odeon::membership members_of(MPI_Comm comm) {
  odeon::membership members;
  MPI_Comm_rank(comm, &members.rank);
  MPI_Comm_size(comm, &members.size);
  members.allgather = [comm](std::span<const std::byte> mine, std::span<std::byte> all) {
    const int bytes = static_cast<int>(mine.size());
    MPI_Allgather(mine.data(), bytes, MPI_BYTE, all.data(), bytes, MPI_BYTE, comm);
  };
  return members;
}

/// A rank inside a blocking MPI call answers nobody, so none enters one while another needs it.
void leave_odeon(odeon::runtime& rt) {
  MPI_Request everyone = MPI_REQUEST_NULL;
  MPI_Ibarrier(MPI_COMM_WORLD, &everyone);
  for (int has_come = 0; has_come == 0; MPI_Test(&everyone, &has_come, MPI_STATUS_IGNORE))
    rt.progress();
}

/// Moves every cell of the ring one place to the right.
void shift(std::vector<double>& cells, int rank, int size) {
  double arrived = 0;
  MPI_Sendrecv(&cells.back(), 1, MPI_DOUBLE, (rank + 1) % size, 0, &arrived, 1, MPI_DOUBLE,
               (rank + size - 1) % size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
  cells.pop_back();
  cells.insert(cells.begin(), arrived);
}

void simulate(odeon::runtime& rt, const char* path) {
  const int first = rt.rank() * width;
  std::vector<double> cells(width);
  std::iota(cells.begin(), cells.end(), first);

  const io::file out = io::file::create(rt.world(), path, {.overwrite = true}).wait();
  const io::blob<double> u =
      out.create_blob<double>("/u", {0, rt.size() * width}, {.extendible = true}).wait();
  for (int step = 0; step < steps; ++step) {
    const io::ticket written = u.write({step, first}, {1, width}, cells);
    out.synchronize().wait();
    if (rt.rank() == 0) written.wait();
    leave_odeon(rt);
    shift(cells, rt.rank(), rt.size());
  }
  out.close().wait();
}

/// Reads the whole file back.
int count_wrong(odeon::runtime& rt, const char* path) {
  const int ring = rt.size() * width;
  std::vector<double> all(static_cast<std::size_t>(steps * ring));
  const io::file in = io::file::open(rt.world(), path).wait();
  in.open_blob<double>("/u").wait().read_now({0, 0}, {steps, ring}, all).wait();
  in.close().wait();

  int wrong = 0;
  auto cell = all.begin();
  for (int step = 0; step < steps; ++step)
    for (int x = 0; x < ring; ++x) wrong += *cell++ != (x + step * (ring - 1)) % ring;
  return wrong;
}

}  // namespace

int main(int argc, char** argv) try {
  int provided = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
  const char* const path = argc > 1 ? argv[1] : "out.h5";
  const odeon::membership members = members_of(MPI_COMM_WORLD);

  int wrong = 0;
  {
    odeon::runtime rt{odeon::config::from_environment().value(), members};
    simulate(rt, path);
    wrong = count_wrong(rt, path);
  }
  MPI_Allreduce(MPI_IN_PLACE, &wrong, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
  if (members.rank == 0) std::printf("%d wrong cells\n", wrong);
  MPI_Finalize();
  return wrong == 0 ? 0 : 1;
} catch (const std::exception& failure) {
  static_cast<void>(std::fprintf(stderr, "mpi_output: %s\n", failure.what()));
  return MPI_Abort(MPI_COMM_WORLD, 1);
}
