// The baseline of the I/O rows, parallel HDF5:
// mpirun -n 2 --bind-to none odeon-bench-hdf5 PATTERN independent|collective MEBIBYTES FILE.

#include <hdf5.h>
#include <mpi.h>

#include "io_pattern.hpp"

namespace bench {
namespace {

template <class Status>
Status sure(Status status) {
  verify(status >= 0, "HDF5 succeeds");
  return status;
}

/// Closes an identifier of any kind.
class handle {
 public:
  explicit handle(hid_t id) : id_{sure(id)} {}
  handle(const handle&) = delete;
  handle& operator=(const handle&) = delete;
  ~handle() { H5Idec_ref(id_); }

  operator hid_t() const noexcept { return id_; }

 private:
  hid_t id_;
};

std::array<hsize_t, 3> to_hdf5(const io_pattern::triple& numbers) {
  return {numbers[0], numbers[1], numbers[2]};
}

void select(hid_t space, const io_pattern::triple& start, const io_pattern::triple& count) {
  constexpr std::array<hsize_t, 3> one_block{1, 1, 1};
  sure(H5Sselect_hyperslab(space, H5S_SELECT_SET, to_hdf5(start).data(), nullptr, one_block.data(),
                           to_hdf5(count).data()));
}

handle space_of(const io_pattern::triple& shape) {
  return handle{H5Screate_simple(3, to_hdf5(shape).data(), nullptr)};
}

void write_elements(const io_pattern& own, const std::string& path, H5FD_mpio_xfer_t mode) {
  const handle access{H5Pcreate(H5P_FILE_ACCESS)};
  sure(H5Pset_fapl_mpio(access, MPI_COMM_WORLD, MPI_INFO_NULL));
  sure(H5Pset_alignment(access, 1 << 20, 4096));
  const handle file{H5Fcreate(path.c_str(), H5F_ACC_EXCL, H5P_DEFAULT, access)};
  const handle creation{H5Pcreate(H5P_DATASET_CREATE)};
  sure(H5Pset_fill_time(creation, H5D_FILL_TIME_NEVER));
  const handle in_file = space_of(own.shape);
  const handle u{
      H5Dcreate2(file, "/u", H5T_NATIVE_DOUBLE, in_file, H5P_DEFAULT, creation, H5P_DEFAULT)};
  const handle transfer{H5Pcreate(H5P_DATASET_XFER)};
  sure(H5Pset_dxpl_mpio(transfer, mode));

  const io_pattern::triple count{own.is_one_by_one ? 1 : own.count[0], own.count[1], own.count[2]};
  const handle in_memory = space_of(count);
  for (std::uint64_t at = 0; at < own.count[0]; at += count[0]) {
    select(in_file, {own.start[0] + at, own.start[1], own.start[2]}, count);
    sure(H5Dwrite(u, H5T_NATIVE_DOUBLE, in_memory, in_file, transfer,
                  &own.elements[at * count[1] * count[2]]));
  }
}

double write_file(const io_pattern& own, const std::string& path, H5FD_mpio_xfer_t mode) {
  MPI_Barrier(MPI_COMM_WORLD);
  const double began = MPI_Wtime();
  write_elements(own, path, mode);
  MPI_Barrier(MPI_COMM_WORLD);
  return MPI_Wtime() - began;
}

void check_file(io_pattern& own, const std::string& path, std::uint64_t rank) {
  const handle file{H5Fopen(path.c_str(), H5F_ACC_RDONLY, H5P_DEFAULT)};
  const handle u{H5Dopen2(file, "/u", H5P_DEFAULT)};
  const handle in_file{H5Dget_space(u)};
  select(in_file, own.half_start(rank), own.half_count());
  sure(H5Dread(u, H5T_NATIVE_DOUBLE, space_of(own.half_count()), in_file, H5P_DEFAULT,
               own.elements.data()));
  own.verify_half(rank);
}

int run(std::span<char*> arguments) {
  const io_pattern::kind kind = io_pattern::pick(arguments);
  verify(arguments.size() == 5, "a mode, a size and a file are given");
  const std::map<std::string_view, H5FD_mpio_xfer_t> modes{{"independent", H5FD_MPIO_INDEPENDENT},
                                                           {"collective", H5FD_MPIO_COLLECTIVE}};
  const H5FD_mpio_xfer_t mode = pick_workload(modes, arguments.subspan(1));
  int index = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &index);
  bind_to_cpu(index);
  const auto rank = static_cast<std::uint64_t>(index);
  const std::string path = arguments[4];
  io_pattern own{kind, rank, std::stoul(arguments[3])};
  double seconds = write_file(own, path, mode);
  for (int attempt = 1; attempt < io_attempts; ++attempt) {
    if (rank == 0) std::filesystem::remove(path);
    seconds = std::min(seconds, write_file(own, path, mode));
  }
  check_file(own, path, rank);
  if (rank == 0) own.print_rate(seconds);
  return 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  const int status = bench::guarded([=] { return bench::run({argv, argv + argc}); });
  return status == 0 ? MPI_Finalize() : MPI_Abort(MPI_COMM_WORLD, status);
}
