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
};

/// Open MPI's own protocols.
settings ob1(const std::string& transport);
settings ob1_copying();
settings ucx(const std::string& transport);
settings one_sided(const std::string& component);

[[nodiscard]] bool has_mpi(const programs& at);
/// Two ranks of `odeon-bench-mpi`.
command mpi_job(const programs& at, const settings& chosen, const std::string& workload);

}  // namespace bench
