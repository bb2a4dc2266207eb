#include "programs.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <sstream>
#include <stdexcept>

namespace bench {

std::string programs::side(const std::string& name) const {
  return (bin_ / ODEON_BENCH_SIDES / ("odeon-bench-" + name)).lexically_normal();
}

command programs::odeon_run(int ranks) const {
  return {{tool("odeon"), "run", "-n", std::to_string(ranks)}};
}

command mpirun(int ranks) {
  const std::string count = std::to_string(ranks);
  return {{"mpirun", "--allow-run-as-root", "-n", count, "--host", "localhost:" + count,
           "--bind-to", "none"},
          {"OMPI_MCA_oob_tcp_if_include=lo", "OMPI_MCA_btl_tcp_if_include=lo",
           "PMIX_MCA_ptl_tcp_if_include=lo", "UCX_NET_DEVICES=lo", "IPATH_NO_BACKTRACE=1"}};
}

std::vector<double> parse_figures(const std::string& output,
                                  const std::vector<std::string_view>& units) {
  std::istringstream words{output};
  std::vector<double> figures(units.size());
  std::string word;
  bool right = true;
  for (std::size_t i = 0; i < units.size(); ++i) {
    right = right && words >> figures[i] >> word && word == units[i];
  }
  if (!right || words >> word) {
    throw std::runtime_error{
        fmt::format("expected figures in {}, but got \"{}\"", fmt::join(units, ", "), output)};
  }
  return figures;
}

}  // namespace bench
