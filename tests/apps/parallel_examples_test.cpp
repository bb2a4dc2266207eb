// odeon-uts and odeon-particles, as users start them.

#include <csignal>
#include <thread>

#include "jobs/jobs.hpp"
#include "search.hpp"
#include "support/paths.hpp"
#include "support/scratch_folder.hpp"
#include "support/simulated.hpp"

namespace odeon::test {
namespace {

struct published_tree {
  words arguments;
  const char* counts;
};

published_tree t1() {
  return {{"-t", "1", "-a", "3", "-d", "10", "-b", "4", "-r", "19"},
          "nodes 4130071 depth 10 leaves 3305118"};
}

void check_tree(const words& job, const published_tree& tree) {
  const words command = job + words{program_path("odeon-uts")} + tree.arguments;
  check_lines(process{command, "", std::chrono::minutes{4}}.finish(), {tree.counts});
}

void check_on_1_2_and_5_ranks(const published_tree& tree) {
  for (const int ranks : {1, 2, 5}) check_tree(odeon_run(ranks), tree);
}

words particles(int ranks, const words& more = {}) {
  return odeon_run(ranks) + words{program_path("odeon-particles"),
                                  "--side",
                                  "9",
                                  "--particles",
                                  "1500",
                                  "--steps",
                                  "60"} +
         more;
}

/// With no other rank and no migration.
std::string plain_result() {
  const outcome ended = run(particles(1, {"--rebalance", "0"}));
  BOOST_TEST_REQUIRE(ended.out.starts_with("particles 1500 checksum "), ended);
  return ended.out.substr(0, ended.out.size() - 1);
}

/// Its children are the ranks, or their keeper.
pid_t a_rank_below(pid_t parent) {
  const std::string id = std::to_string(parent);
  pid_t child = 0;
  std::ifstream{"/proc/" + id + "/task/" + id + "/children"} >> child;
  return child == 0 ? parent : a_rank_below(child);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(uts)

BOOST_AUTO_TEST_CASE(t1_and_t3_match_on_1_2_and_5_ranks) {
  check_on_1_2_and_5_ranks(t1());
  check_on_1_2_and_5_ranks({{"-t", "0", "-b", "2000", "-q", "0.124875", "-m", "8", "-r", "42"},
                            "nodes 4112897 depth 1572 leaves 3599034"});
}

BOOST_AUTO_TEST_CASE(t1_matches_on_every_transport_and_scheduler) {
  for (const char* transport : {"shm", "ofi:tcp", "ofi:udp"})
    check_tree(odeon_run(3) + words{"--workers", "2", "--transport", transport}, t1());
  for (const char* mode : {"ODEON_SCHEDULER=dedicated", "ODEON_SCHEDULER=manual"})
    check_tree(words{"env", mode} + odeon_run(2) + words{"--workers", "2"}, t1());
  check_tree(mpirun(2), t1());
  simulate(3, [](runtime& rt) -> task<> {
    const ::uts::tree shape{.branching = 4, .depth = 10, .seed = 19};
    const ::uts::census found = co_await ::uts::search(rt, shape);
    BOOST_TEST((found == ::uts::census{4'130'071, 10, 3'305'118}));
  });
}

BOOST_AUTO_TEST_CASE(a_root_alone_is_a_leaf_and_bad_arguments_are_named) {
  check_tree(odeon_run(2), {{"-t", "0", "-b", "0"}, "nodes 1 depth 0 leaves 1"});
  check_tree(odeon_run(2), {{"-t", "1", "-b", "0"}, "nodes 1 depth 0 leaves 1"});
  for (const words& bad : {words{"-t", "2"},
                           {"-a", "1"},
                           {"-q", "1.5"},
                           {"-q", "nan"},
                           {"-b", "-1"},
                           {"-m", "x"},
                           {"-r", "-1"}})
    check_failure(run(odeon_run(2) + words{program_path("odeon-uts")} + bad), bad[0]);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(large_trees)

BOOST_AUTO_TEST_CASE(t1l_and_t3l_match_on_1_2_and_5_ranks) {
  check_on_1_2_and_5_ranks({{"-t", "1", "-a", "3", "-d", "13", "-b", "4", "-r", "29"},
                            "nodes 102181082 depth 13 leaves 81746377"});
  check_on_1_2_and_5_ranks({{"-t", "0", "-b", "2000", "-q", "0.200014", "-m", "5", "-r", "7"},
                            "nodes 111345631 depth 17844 leaves 89076904"});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(drifting_cloud)

BOOST_AUTO_TEST_CASE(it_ends_alike_with_and_without_rebalancing) {
  const std::string expected = plain_result();
  for (const int ranks : {2, 5})
    for (const char* every : {"0", "1", "7"})
      check_lines(run(particles(ranks, {"--rebalance", every})), {expected});
  check_lines(run(words{"env", "ODEON_WORKERS=3", "ODEON_TRANSPORT=ofi:tcp"} + particles(3)),
              {expected});
}

BOOST_AUTO_TEST_CASE(it_ends_alike_after_a_kill_and_a_restart_on_other_ranks) {
  const std::string expected = plain_result();
  int killed = 0;
  for (const int delay_ms : {0, 3, 11, 29}) {
    const scratch_folder folder;
    const std::string path = folder.path() / "cloud.h5";
    process first{particles(3, {"--checkpoint", path, "--every", "1"})};
    for (int looks = 0; !std::filesystem::exists(path) && looks < 60'000; ++looks)
      std::this_thread::sleep_for(std::chrono::milliseconds{1});
    std::this_thread::sleep_for(std::chrono::milliseconds{delay_ms});
    // The test may be so late that the run is over, but the id is still its child's.
    ::kill(a_rank_below(first.pid()), SIGKILL);
    killed += first.finish().status != 0 ? 1 : 0;

    const outcome second = run(particles(delay_ms % 2 == 0 ? 2 : 4, {"--checkpoint", path}));
    BOOST_TEST((second.status == 0 && second.out == expected + "\n" &&
                contains(second.err, "going on from step")),
               second);
  }
  BOOST_TEST(killed > 0);
}

BOOST_AUTO_TEST_CASE(a_checkpoint_of_another_run_is_refused_once) {
  const scratch_folder folder;
  const std::string path = folder.path() / "cloud.h5";
  const words other{program_path("odeon-particles"),
                    "--side",
                    "2",
                    "--particles",
                    "5",
                    "--checkpoint",
                    path,
                    "--steps"};
  BOOST_TEST(run(other + words{"3"}).status == 0);
  check_failure(run(other + words{"2"}), "step 3, which is past --steps");
  const outcome refused = run(particles(3, {"--checkpoint", path}));
  check_failure(refused, "it is from the program \"odeon-particles --side 2 --particles 5\"");
  BOOST_TEST(refused.err.find("it is from") == refused.err.rfind("it is from"));
  check_failure(run({program_path("odeon-particles"), "--side", "0"}), "--side");
  check_failure(run({program_path("odeon-particles"), "--every", "2"}), "--checkpoint");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
