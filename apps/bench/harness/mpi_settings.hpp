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

[[nodiscard]] bool has_mpi(const programs& at, const settings& chosen);
/// Two ranks of that MPI's side.
command mpi_job(const programs& at, const settings& chosen, const std::string& workload);

}  // namespace bench
