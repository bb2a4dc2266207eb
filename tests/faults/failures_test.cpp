// Dead ranks and bad networks, on real processes.

#include <fstream>
#include <random>

#include "faults/lossy.hpp"
#include "jobs/jobs.hpp"
#include "support/paths.hpp"
#include "support/scratch_folder.hpp"

namespace odeon::test {
namespace {

using namespace std::chrono_literals;

words going_on() {
  return {"--on-failure", "continue"};
}

void check_survivors(const outcome& ended, const words& lines, const words& said) {
  BOOST_TEST((ended.status == 0 && sorted_lines(ended.out) == lines), ended);
  for (const std::string& each : said) BOOST_TEST(contains(ended.err, each), ended);
}

void check_kills(const char* transport) {
  for (const std::string during : {"rpcs", "puts", "transfers", "collectives"})
    for (const std::string victim : {"0", "2"})
      BOOST_TEST_CONTEXT("rank " << victim << " during " << during << " on " << transport) {
        const words program{"--transport", transport, probe_path("fault_probe"),
                            "killed_in_" + during, victim};
        check_survivors(run(odeon_run(3) + going_on() + program),
                        words(2, victim == "0" ? "1 2" : "0 1"),
                        {"lost rank " + victim, "the job goes on", "killed by SIGKILL"});
        if (victim == "2")
          check_ending(run(odeon_run(3) + program), 137,
                       "odeon: rank 2: killed by SIGKILL (Killed)\n");
      }
}

void check_computes(const words& settings, const char* seconds) {
  std::vector<std::unique_ptr<process>> jobs;
  for (const char* transport : {"shm", "tcp", "ofi:tcp", "ofi:udp"})
    jobs.push_back(std::make_unique<process>(
        odeon_run(3) + settings +
            words{"--transport", transport, probe_path("fault_probe"), "computes", seconds},
        "", 3min));
  for (const auto& each : jobs) check_ending(each->finish(), 0, "");
}

void check_ring(const std::string& messages) {
  const words job =
      odeon_run(8) + words{"--transport", "ofi:udp", probe_path("fault_probe"), "ring", messages};
  check_lines(process{losing("10") + job, "", 12min}.finish(), {messages + " checked"});
}

void check_usual_answer(int ranks, const words& program) {
  const outcome usual = run(odeon_run(ranks) + program);
  BOOST_TEST_REQUIRE((usual.status == 0 && !usual.out.empty()), usual);
  const words job = odeon_run(ranks) + words{"--transport", "ofi:udp"} + program;
  const outcome ended = process{losing("10") + job, "", 5min}.finish();
  BOOST_TEST((ended.status == 0 && ended.out == usual.out), ended);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(killed_ranks)

BOOST_DATA_TEST_CASE(no_survivor_hangs, data::make({"shm", "tcp", "ofi:tcp", "ofi:udp"}),
                     transport) {
  check_kills(transport);
}

BOOST_AUTO_TEST_CASE(a_death_is_named_even_if_the_survivors_end_first) {
  const words slow_to_die{"sh", "-c", R"("$0" killed_in_rpcs 1 || { sleep 0.5; kill -KILL $$; })",
                          probe_path("fault_probe")};
  check_survivors(run(odeon_run(3) + going_on() + slow_to_die), {"0 2", "0 2"},
                  {"odeon: rank 1: killed by SIGKILL"});
}

BOOST_AUTO_TEST_CASE(survivors_live_on_under_mpirun_with_recovery) {
  const words program{"-x", "ODEON_ON_FAILURE=continue", probe_path("fault_probe"),
                      "killed_in_rpcs", "1"};
  check_survivors(run(mpirun(3) + words{"--enable-recovery"} + program), {"0 2", "0 2"},
                  {"lost rank 1"});
}

BOOST_AUTO_TEST_CASE(ranks_must_treat_a_failure_alike) {
  const words script{"sh", "-c", "ODEON_FAILURE_TIMEOUT=$((ODEON_RANK + 1))s exec \"$0\" ring 0",
                     probe_path("fault_probe")};
  check_failure(run(odeon_run(2) + script), "rank 1 has on_failure abort and failure_timeout 2s");
}

BOOST_AUTO_TEST_SUITE_END()

// Only the soft-RoCE external peer runs it.
BOOST_AUTO_TEST_SUITE(killed_on_verbs, *boost::unit_test::disabled())

BOOST_AUTO_TEST_CASE(no_survivor_hangs) {
  check_kills("ofi:verbs");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(silent_ranks)

BOOST_AUTO_TEST_CASE(a_stopped_rank_ends_the_job_and_is_named) {
  check_failure(run(odeon_run(3) +
                    words{"--failure-timeout", "1s", probe_path("fault_probe"), "stopped", "1"}),
                "lost rank 1: it has not answered within failure_timeout (1s)");
}

BOOST_AUTO_TEST_CASE(so_does_one_that_stops_on_its_way_out) {
  const words program{"--failure-timeout", "1s", probe_path("fault_probe"),
                      "stopped_on_the_way_out", "1"};
  check_failure(run(odeon_run(3) + program), "lost rank 1: it has not answered");
}

BOOST_AUTO_TEST_CASE(the_job_ends_without_a_rank_that_stays_stopped) {
  const words program{"--failure-timeout", "1s", probe_path("fault_probe"), "stopped", "0"};
  check_survivors(run(odeon_run(3) + going_on() + program), {"1 2", "1 2"}, {"lost rank 0"});
}

BOOST_DATA_TEST_CASE(one_that_comes_back_is_shut_out, transports(), transport) {
  const words program{
      "--failure-timeout", "1s", "--transport", transport, probe_path("fault_probe"),
      "stopped_and_woken", "1"};
  check_survivors(run(odeon_run(3) + going_on() + program), {"0 2", "0 2"},
                  {"odeon: rank 1: shut out of the job"});
}

BOOST_AUTO_TEST_CASE(one_that_computes_past_the_timeout_is_not_dead) {
  check_computes({"--failure-timeout", "1s"}, "3");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(a_minute_of_computing)

BOOST_AUTO_TEST_CASE(is_no_death) {
  check_computes({}, "60");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(reset_connections)

BOOST_DATA_TEST_CASE(nothing_is_lost_or_repeated, data::make({"tcp", "ofi:tcp"}), transport) {
  check_ending(
      run(odeon_run(2) + words{"--transport", transport, probe_path("fault_probe"), "resets"}), 0,
      "");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(lossy_network, *boost::unit_test::precondition(nftables))

BOOST_AUTO_TEST_CASE(a_ring_passes_its_messages) {
  check_ring("16000");
}

BOOST_AUTO_TEST_CASE(heat_and_kmers_give_their_usual_answers) {
  check_usual_answer(4, {program_path("odeon-heat"), "--size", "24,24,24", "--steps", "10"});
  const scratch_folder folder;
  std::string bases(200'000, 'A');
  std::ranges::generate(bases,
                        [random = std::mt19937{1}]() mutable { return "ACGT"[random() % 4]; });
  std::ofstream{folder.path() / "small.fa"} << ">random\n" << bases << '\n';
  check_usual_answer(4, {program_path("odeon-kmer"), "-k", "9", folder.path() / "small.fa"});
}

BOOST_AUTO_TEST_CASE(a_rank_on_another_host_is_found_by_its_silence) {
  const scratch_folder folder;
  const std::string two_hosts = source_path("tests/jobs/two_hosts.sh");
  const words job{"sh",
                  two_hosts,
                  folder.path(),
                  program_path("odeon"),
                  "env",
                  "ODEON_ON_FAILURE=continue",
                  "ODEON_FAILURE_TIMEOUT=2s",
                  probe_path("fault_probe")};
  for (const char* situation : {"stopped_and_woken", "killed_in_rpcs"})
    check_survivors(run(in_own_network() + job + words{situation, "1"}), words(3, "0 2 3"),
                    {"lost rank 1"});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(lossy_network_at_length, *boost::unit_test::precondition(nftables))

BOOST_AUTO_TEST_CASE(a_ring_passes_a_million_messages) {
  check_ring("1000000");
}

BOOST_AUTO_TEST_CASE(heat_and_kmers_give_their_usual_answers) {
  check_usual_answer(8, {program_path("odeon-heat"), "--size", "96,96,96", "--steps", "100"});
  check_usual_answer(8, {program_path("odeon-kmer"), "-k", "21", ODEON_GENOME});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
