#pragma once

#include <string>
#include <vector>

#include "programs.hpp"

namespace bench {

/// A way to run a side: a name for the report, and the options that select it.
struct settings {
  std::string name;
  std::vector<std::string> options{};
  std::vector<std::string> environment{};
  /// Of the settings of an MPI: otherwise it is Open MPI.
  bool is_mpich = false;
};

/// Open MPI's own protocols.
settings ob1(const std::string& transport);
settings ob1_copying();
settings ucx(const std::string& transport);
settings one_sided(const std::string& component);
/// Debian's MPICH runs over UCX.
settings mpich(const std::string& transport);

/// The choices of which the fastest counts as MPI.
std::vector<settings> mpi_on_shm();
/// On shared memory, where two copies of a large message can be faster than the kernel's one.
std::vector<settings> mpi_for_large_data();
std::vector<settings> mpi_on_tcp();

[[nodiscard]] bool has_mpi(const programs& at, const settings& chosen);
/// A job of that MPI's side.
command mpi_job(const programs& at, const settings& chosen, const std::string& workload,
                int ranks = 2);

}  // namespace bench
