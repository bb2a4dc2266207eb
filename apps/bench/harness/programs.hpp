#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "process.hpp"

namespace bench {

/// The transport that a job takes between hosts that have no RDMA.
inline constexpr const char* default_tcp = "tcp";

/// Where Odeon's programs are, in a build or in an installation, and how to start them.
class programs {
 public:
  /// `bin` holds `odeon` itself.
  explicit programs(std::filesystem::path bin) : bin_{std::move(bin)} {}

  /// A program for users, such as `odeon-kmer`.
  [[nodiscard]] std::string tool(const std::string& name) const { return bin_ / name; }

  /// The program `odeon-bench-NAME`, which measures one side of some rows.
  [[nodiscard]] std::string side(const std::string& name) const;

  /// `odeon run -n RANKS`, to be followed by options and a program.
  [[nodiscard]] command odeon_run(int ranks) const;

 private:
  std::filesystem::path bin_;
};

/// Open MPI's `mpirun` for unbound ranks on this host, with everything pinned to loopback.
command mpirun(int ranks);

/// The figures in a side's output. Throws unless that is one line "VALUE UNIT" for each of `units`.
std::vector<double> parse_figures(const std::string& output,
                                  const std::vector<std::string_view>& units);

}  // namespace bench
