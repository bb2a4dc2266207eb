// Random patterns against a serial reference.

#include "io/patterns.hpp"

#include <numeric>

#include "faults/lossy.hpp"
#include "io/h5py.hpp"
#include "jobs/jobs.hpp"
#include "support/paths.hpp"
#include "support/scratch_folder.hpp"
#include "support/simulated.hpp"

namespace odeon::test {
namespace {

/// Gathers files, so that h5py starts only once.
class pattern_files {
 public:
  std::string add(int ranks, std::uint64_t seed) {
    expected_.push_back(describe_pattern(ranks, seed));
    return paths_.emplace_back(folder_.path() / fmt::format("{}.h5", seed));
  }

  void add_job(const words& wrapper, const char* transport, int ranks, std::uint64_t count) {
    const std::uint64_t first = 1'000'000 + paths_.size();
    for (std::uint64_t seed = first; seed < first + count; ++seed) add(ranks, seed);
    const words job = wrapper + odeon_run(ranks) +
                      words{"--transport",        transport,      probe_path("io_probe"),
                            "patterns",           folder_.path(), std::to_string(first),
                            std::to_string(count)};
    check_ending(process{job, "", 4min}.finish(), 0, "");
  }

  void check() const {
    const words found = describe(paths_);
    for (std::size_t at = 0; at < found.size(); ++at)
      BOOST_TEST(found[at] == expected_[at],
                 paths_[at] << ": " << found[at] << " for " << expected_[at]);
  }

  [[nodiscard]] const words& paths() const { return paths_; }

 private:
  scratch_folder folder_;
  words paths_;
  words expected_;
};

void simulate_patterns(pattern_files& files, std::uint64_t first, std::uint64_t count,
                       int fewest_ranks = 1) {
  for (std::uint64_t seed = first; seed < first + count; ++seed) {
    testing::cluster_options options{.ranks = fewest_ranks + static_cast<int>(seed % 8),
                                     .seed = seed,
                                     .ranks_per_host = static_cast<int>(seed % 3),
                                     .datagrams = seed % 5 == 0};
    if (options.datagrams) options.faults = {.drop = 0.1, .duplicate = 0.05};
    const std::string path = files.add(options.ranks, seed);
    simulate(options, [&](runtime& rt) { return play_pattern(rt, path, seed); });
  }
}

}  // namespace

BOOST_AUTO_TEST_SUITE(simulated_patterns)

BOOST_AUTO_TEST_CASE(h5py_and_h5dump_read_what_the_reference_has) {
  pattern_files files;
  simulate_patterns(files, 0, 120);
  files.check();
  const outcome dumped =
      run(words{"h5dump"} + words{files.paths().begin(), files.paths().begin() + 24});
  BOOST_TEST((dumped.status == 0 && dumped.err.empty()), dumped.err);
}

BOOST_AUTO_TEST_CASE(so_they_do_when_ranks_forward_for_each_other) {
  pattern_files files;
  simulate_patterns(files, 200, 6, 18);
  simulate_patterns(files, 304, 2, 33);
  files.check();
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(many_patterns)

BOOST_AUTO_TEST_CASE(h5py_reads_what_the_reference_has) {
  for (std::uint64_t first = 1000; first < 6000; first += 500) {
    pattern_files files;
    simulate_patterns(files, first, 500);
    simulate_patterns(files, first + 10'000, 40, 18);
    files.check();
  }
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(patterns_on_processes)

BOOST_AUTO_TEST_CASE(h5py_reads_what_the_reference_has) {
  pattern_files files;
  for (int ranks = 1; ranks <= 8; ++ranks) files.add_job({}, "shm", ranks, 6);
  files.add_job({}, "shm", 19, 2);
  files.add_job({}, "ofi:tcp", 3, 6);
  files.check();
}

BOOST_AUTO_TEST_CASE(large_portions_on_one_host_need_no_global_memory_and_keep_to_the_cap) {
  std::vector<double> expected(6 << 20);
  std::iota(expected.begin(), expected.end(), 0);
  for (const char* global_memory : {"0", "1KiB"}) {
    const scratch_folder folder;
    const std::string path = folder.path() / "records.h5";
    const outcome ended =
        run(odeon_run(3) + words{"--global-memory", global_memory, "--io-memory", "8MiB",
                                 "--io-aggregators", "2", probe_path("io_probe"), "records", path});
    check_ending(ended, 0, "");
    for (const std::string& peak : sorted_lines(ended.out)) BOOST_TEST(std::stoi(peak) <= 8 << 20);
    check_holds(path, {dataset_entry("/records", {expected.size()}, expected)});
  }
}

BOOST_AUTO_TEST_CASE(workers_write_while_the_master_flushes) {
  const scratch_folder folder;
  const std::string path = folder.path() / "rows.h5";
  check_ending(run(odeon_run(2) + words{"--workers", "3", probe_path("io_probe"), "threads", path}),
               0, "");
  std::vector<double> expected(400UL * 50);
  std::iota(expected.begin(), expected.end(), 0);
  check_holds(path, {dataset_entry("/rows", {400, 50}, expected)});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(patterns_on_a_lossy_network, *boost::unit_test::precondition(nftables))

BOOST_AUTO_TEST_CASE(h5py_reads_what_the_reference_has) {
  pattern_files files;
  for (int ranks = 2; ranks <= 8; ++ranks) files.add_job(losing("10"), "ofi:udp", ranks, 2);
  files.check();
}

BOOST_AUTO_TEST_SUITE_END()

// Only the soft-RoCE guest runs it.
BOOST_AUTO_TEST_SUITE(patterns_on_verbs, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(h5py_reads_what_the_reference_has) {
  pattern_files files;
  for (int ranks = 1; ranks <= 8; ++ranks) files.add_job({}, "ofi:verbs", ranks, 3);
  files.check();
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
