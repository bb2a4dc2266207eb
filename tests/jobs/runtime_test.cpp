// Jobs on the whole runtime, over each real transport.

#include <csignal>
#include <filesystem>
#include <fstream>

#include "jobs.hpp"
#include "launch/placement/affinity.hpp"
#include "support/paths.hpp"

namespace odeon::test {
namespace {

words over(const std::string& transport) {
  return {"env", "ODEON_TRANSPORT=" + transport, "ODEON_INTERFACE=lo"};
}

/// The files that a process shares through memory, and that could outlive it.
words named_shared_files(pid_t pid) {
  words named;
  std::ifstream maps{"/proc/" + std::to_string(pid) + "/maps"};
  BOOST_TEST_REQUIRE(maps.is_open());
  for (std::string line; std::getline(maps, line);)
    if (contains(line, " rw-s ") && contains(line, " /") && !line.ends_with("(deleted)"))
      named.push_back(line);
  return named;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(first_program)

BOOST_AUTO_TEST_CASE(runs_bare) {
  check_ending(run({program_path("odeon-first")}), 0, "");
}

BOOST_DATA_TEST_CASE(runs_under_odeon_run, transports() * data::make({1, 2, 3, 8}), transport,
                     ranks) {
  check_ending(run(odeon_run(ranks) + words{"--transport", transport, program_path("odeon-first")}),
               0, "");
}

BOOST_DATA_TEST_CASE(runs_under_mpirun, transports() * data::make({1, 2, 3, 8}), transport, ranks) {
  check_ending(run(over(transport) + mpirun(ranks) + words{program_path("odeon-first")}), 0, "");
}

BOOST_DATA_TEST_CASE(runs_in_each_mode, data::make({"dedicated", "manual"}) * data::make({1, 3}),
                     mode, ranks) {
  check_ending(run(odeon_run(ranks) + words{"--scheduler", mode, program_path("odeon-first")}), 0,
               "");
}

BOOST_DATA_TEST_CASE(runs_on_two_workers, transports(), transport) {
  check_ending(
      run(over(transport) + odeon_run(3) + words{"--workers", "2", program_path("odeon-first")}), 0,
      "");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(runtime_start)

BOOST_AUTO_TEST_CASE(two_builds_of_one_program_are_refused) {
  const words mixed{"sh", "-c",
                    R"([ "${ODEON_RANK-$PMIX_RANK}" = 0 ] && exec "$0" where; exec "$1" where)",
                    probe_path("runtime_probe"), probe_path("runtime_probe_twin")};
  for (const words& launcher : {odeon_run(2), mpirun(2)}) {
    const outcome ended = run(launcher + mixed);
    check_failure(ended, "ranks 0 and 1 run different binaries");
    BOOST_TEST(!contains(ended.out, "on CPU"));
  }
}

BOOST_AUTO_TEST_CASE(a_bad_setting_is_named) {
  const words typo{"env", "ODEON_WROKERS=2", program_path("odeon-first")};
  check_failure(run(typo), "ODEON_WROKERS");
  check_failure(run(mpirun(2) + typo), "ODEON_WROKERS");
}

BOOST_AUTO_TEST_CASE(a_transport_that_cannot_open_is_named_once) {
  const outcome ended = run(over("ofi:pigeon") + odeon_run(3) + words{program_path("odeon-first")});
  check_failure(ended, "pigeon");
  BOOST_TEST(sorted_lines(ended.err).size() == 1U, ended);
}

BOOST_AUTO_TEST_CASE(a_rank_that_never_joins_is_an_error) {
  const words partly{"sh", "-c", R"([ $ODEON_RANK = 1 ] || exec "$0")",
                     program_path("odeon-first")};
  check_failure(run(odeon_run(2) + partly), "rank 1: exited without joining the job");
}

BOOST_AUTO_TEST_CASE(a_rank_that_does_not_come_in_time_is_named) {
  const words late{"env",
                   "ODEON_START_TIMEOUT=1s",
                   "sh",
                   "-c",
                   R"([ "${ODEON_RANK-$PMIX_RANK}" = 1 ] && exec sleep 100; exec "$@")",
                   "sh"};
  const std::string cause = "the job has not started within start_timeout (1s)";
  for (const words& program :
       {words{program_path("odeon-first")}, words{probe_path("embedded_probe"), "turns"}})
    check_ending(run(odeon_run(2) + late + program), 1,
                 "odeon: rank 0: " + cause + "; it waits for rank 1\n");
  check_failure(run(mpirun(2) + late + words{program_path("odeon-first")}), cause);
}

BOOST_AUTO_TEST_CASE(no_plugin_of_hwloc_slows_it_down) {
  const outcome ended =
      run(odeon_run(2) + words{"env", "LD_DEBUG=files", program_path("odeon-first")});
  BOOST_TEST(ended.status == 0);
  BOOST_TEST(contains(ended.err, "libhwloc.so"));
  BOOST_TEST(!contains(ended.err, "/hwloc_"));
}

BOOST_AUTO_TEST_CASE(a_launcher_that_does_not_answer_is_named) {
  const words stopping =
      in_shell(R"(kill -STOP $PPID; ODEON_START_TIMEOUT=200ms "$@"; kill -CONT $PPID; exit 1)");
  check_failure(run(odeon_run(1) + stopping + words{program_path("odeon-first")}),
                "the job's launcher has not answered within start_timeout (200ms)");
}

BOOST_AUTO_TEST_CASE(workers_stay_inside_the_mask) {
  const std::string cpu = std::to_string(detail::allowed_cpus()->back());
  const words mask{"taskset", "-c", cpu};
  check_lines(run(mask + words{probe_path("runtime_probe"), "where"}), {"0: 1 on CPU " + cpu});
  check_lines(
      run(mask + odeon_run(2) + words{"--workers", "3", probe_path("runtime_probe"), "where"}),
      {"0: 3 on CPU " + cpu, "1: 3 on CPU " + cpu});
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(runtime_end)

BOOST_AUTO_TEST_CASE(what_app_returns_is_the_jobs_status) {
  check_ending(run(odeon_run(3) + words{probe_path("runtime_probe"), "return", "2"}), 7, "");
}

BOOST_DATA_TEST_CASE(a_killed_rank_is_named_and_not_those_that_lost_it, transports(), transport) {
  process job{over(transport) + odeon_run(3) + words{probe_path("runtime_probe"), "call"}};
  ::kill(await_ranks(job, 3, 2), SIGKILL);
  check_ending(job.finish(), 137, "odeon: rank 2: killed by SIGKILL (Killed)\n");
}

BOOST_DATA_TEST_CASE(an_exception_is_reported_once, transports(), transport) {
  const outcome ended =
      run(over(transport) + odeon_run(3) + words{probe_path("runtime_probe"), "throw", "1"});
  check_failure(ended, "no more coffee");
  BOOST_TEST((ended.err.starts_with("odeon: rank 1: ") && sorted_lines(ended.err).size() == 1),
             ended);
}

BOOST_AUTO_TEST_CASE(a_destructor_that_blocks_fails_the_job_and_its_step_is_named) {
  check_failure(run(odeon_run(2) + words{"--exit-grace", "1s", probe_path("runtime_probe"),
                                         "blocks_at_exit", "1"}),
                "odeon: rank 1: the end of the job is stuck: destroying the actor system");
}

BOOST_AUTO_TEST_CASE(a_dedicated_scheduler_does_not_hide_a_deadlock) {
  check_failure(
      run(odeon_run(2) + words{"--scheduler", "dedicated", probe_path("runtime_probe"), "stuck"}),
      "deadlock");
}

BOOST_DATA_TEST_CASE(an_early_exit_fails_the_job, transports(), transport) {
  check_ending(
      run(over(transport) + odeon_run(3) + words{probe_path("runtime_probe"), "exit", "1"}), 1,
      "odeon: rank 1: exited with status 0 before the job had ended\n");
}

BOOST_DATA_TEST_CASE(ctrl_c_stops_a_busy_job, transports(), transport) {
  process job{over(transport) + odeon_run(3) + words{probe_path("runtime_probe"), "call"}};
  await_ranks(job, 3);
  ::kill(-job.pid(), SIGINT);
  check_ending(job.finish(), 130, "odeon: the job was stopped by SIGINT (Interrupt)\n");
}

BOOST_DATA_TEST_CASE(a_killed_rank_ends_a_job_under_mpirun, transports(), transport) {
  process job{over(transport) + mpirun(2) + words{probe_path("runtime_probe"), "call"}};
  ::kill(await_ranks(job, 2, 1), SIGKILL);
  check_failure(job.finish(), "rank 1");
}

BOOST_DATA_TEST_CASE(a_killed_job_has_no_file_to_leave, transports(), transport) {
  process job{over(transport) + odeon_run(2) + words{probe_path("runtime_probe"), "call"}};
  for (const std::size_t rank : {0U, 1U})
    BOOST_TEST(named_shared_files(await_ranks(job, 2, rank)) == words{},
               boost::test_tools::per_element());
  ::kill(-job.pid(), SIGKILL);
  BOOST_TEST(job.finish().status == 137);
  for (const auto& file : std::filesystem::directory_iterator{"/dev/shm"})
    BOOST_TEST(!contains(file.path().native(), "odeon"), file.path());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
