#pragma once

#include <boost/test/data/test_case.hpp>
#include <boost/test/unit_test.hpp>
#include <string>

#include "support/paths.hpp"
#include "support/process.hpp"

/// What the tests of whole jobs share. The build defines the programs' paths.
namespace odeon::test {

namespace data = boost::unit_test::data;

inline auto transports() {
  return data::make({"shm", "tcp", "ofi:tcp"});
}

inline words odeon_run(int ranks) {
  return {program_path("odeon"), "run", "-n", std::to_string(ranks)};
}

/// It stays on loopback, and fits any number of cores.
inline words mpirun(int ranks) {
  return {"env",
          "PMIX_MCA_ptl_base_if_include=lo",
          "UCX_NET_DEVICES=lo",
          "OMPI_MCA_oob_tcp_if_include=lo",
          "OMPI_MCA_btl_tcp_if_include=lo",
          "HWLOC_COMPONENTS=-gl",
          "mpirun",
          "--allow-run-as-root",
          "--oversubscribe",
          "-n",
          std::to_string(ranks)};
}

/// Runs the words that follow as `"$@"` in a line of shell.
inline words in_shell(const std::string& line) {
  return {"sh", "-c", line, "sh"};
}

/// Waits until every rank has printed "RANK PID", and returns the id of `rank`.
inline pid_t await_ranks(process& job, std::size_t ranks, std::size_t rank = 0) {
  const std::string line = job.await_lines(ranks).at(rank);
  return std::stoi(line.substr(line.find(' ')));
}

/// The job ended with this status, and said exactly this.
inline void check_ending(const outcome& ended, int status, std::string_view said) {
  BOOST_TEST((ended.status == status && ended.err == said),
             "wanted status " << status << " and: " << said << "\nbut got " << ended);
}

/// The job failed, and said this among other things.
inline void check_failure(const outcome& ended, std::string_view said) {
  BOOST_TEST((ended.status != 0 && contains(ended.err, said)),
             "wanted a failure and: " << said << "\nbut got " << ended);
}

/// The job succeeded quietly, with these lines in any order.
inline void check_lines(const outcome& ended, const words& sorted) {
  check_ending(ended, 0, "");
  BOOST_TEST(sorted_lines(ended.out) == sorted, boost::test_tools::per_element());
}

}  // namespace odeon::test
