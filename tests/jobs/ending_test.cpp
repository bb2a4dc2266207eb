// How jobs end. `finish` returns only once every process of the job has gone, and the ranks here
// would otherwise wait for ever.

#include <poll.h>
#include <sys/syscall.h>

#include <csignal>

#include "jobs.hpp"
#include "odeon/fabric/detail/base/posix.hpp"
#include "support/paths.hpp"
#include "support/scratch_folder.hpp"

namespace odeon::test {
namespace {

words probe(const words& arguments) {
  return words{probe_path("bootstrap_probe")} + arguments;
}

/// Ranks that ignore polite signals, each with a grandchild in another session. Each prints its
/// number and `id`.
words stubborn(const std::string& id) {
  return {"sh", "-c",
          "trap '' INT TERM HUP; setsid sh -c 'sleep 100 & echo $0 $1; wait' $ODEON_RANK " + id +
              " & wait"};
}

/// The program that follows meets a call that sticks. `stuck_calls.cpp` lists them.
words with_stuck(const std::string& call) {
  return {"env", "LD_PRELOAD=" + build_path("lib/libstuck_calls.so"), "STUCK_CALL=" + call};
}

/// Readable once the process has ended.
detail::unique_fd watch(pid_t pid) {
  return detail::unique_fd{static_cast<int>(::syscall(SYS_pidfd_open, pid, 0))};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(ending)

BOOST_AUTO_TEST_CASE(a_status_after_finishing_is_the_jobs_without_noise) {
  check_ending(run(odeon_run(3) + probe({"gather", "1", "7"})), 7, "");
}

BOOST_AUTO_TEST_CASE(an_exit_without_finishing_fails_the_job) {
  check_ending(run(odeon_run(3) + probe({"exit", "2", "5"})), 5,
               "odeon: rank 2: exited with status 5 before the job had ended\n");
  check_ending(run(odeon_run(3) + probe({"exit", "0", "0"})), 1,
               "odeon: rank 0: exited with status 0 before the job had ended\n");
}

BOOST_AUTO_TEST_CASE(an_abort_gives_its_status_its_reason_and_its_output) {
  const outcome ended = run(odeon_run(3) + probe({"abort", "1", "6"}));
  check_ending(ended, 6, "odeon: rank 1: no more %s coffee\n");
  BOOST_TEST(ended.out == "last words\n");
  check_ending(run(probe({"abort", "0", "6"})), 6, "odeon: rank 0: no more %s coffee\n");
}

BOOST_AUTO_TEST_CASE(an_abort_never_looks_like_success) {
  for (const char* status : {"0", "256"})
    BOOST_TEST(run(odeon_run(2) + probe({"abort", "1", status})).status == 1);
}

BOOST_AUTO_TEST_CASE(a_lost_rank_that_comes_back_late_cannot_fail_the_job) {
  for (const char* mode : {"abort_late", "finish_late"})
    check_ending(run(odeon_run(2) + probe({mode, "1", "5"})), 0, "");
}

BOOST_AUTO_TEST_CASE(ctrl_c_stops_a_job_that_only_waits_for_a_lost_rank) {
  check_ending(run(odeon_run(2) + probe({"interrupt_late"})), 130,
               "odeon: the job was stopped by SIGINT (Interrupt)\n");
}

BOOST_AUTO_TEST_CASE(a_failing_program_that_never_joined_ends_the_job) {
  check_ending(run(odeon_run(3) + words{"sh", "-c", "[ $ODEON_RANK = 1 ] && exit 3; sleep 100"}), 3,
               "odeon: rank 1: exited with status 3\n");
}

BOOST_AUTO_TEST_CASE(a_program_that_dies_inside_a_script_ends_the_job) {
  const words wrapped{"sh", "-c", R"("$0" exit 1 4; sleep 100)", probe_path("bootstrap_probe")};
  check_ending(run(odeon_run(2) + wrapped), 1,
               "odeon: rank 1: its program ended before the job did\n");
}

BOOST_AUTO_TEST_CASE(a_killed_rank_takes_all_descendants_with_it) {
  process job{odeon_run(3) + stubborn("$$")};
  ::kill(await_ranks(job, 3, 1), SIGKILL);
  check_ending(job.finish(), 137, "odeon: rank 1: killed by SIGKILL (Killed)\n");
}

BOOST_AUTO_TEST_CASE(what_a_successful_job_leaves_running_is_ended) {
  check_ending(run(odeon_run(2) + words{"sh", "-c", "setsid sleep 100 &"}), 0, "");
}

BOOST_AUTO_TEST_CASE(a_process_that_outlasts_sigkill_is_named_and_not_waited_for) {
  process job{with_stuck("kill") + odeon_run(1) +
              words{"sh", "-c", "sleep 100 >&- 2>&- & echo 0 $!"}};
  const pid_t left = await_ranks(job, 1);
  const detail::unique_fd handle = watch(left);
  const outcome ended = job.finish();
  BOOST_TEST(::syscall(SYS_pidfd_send_signal, handle.get(), SIGKILL, nullptr, 0) == 0);
  check_ending(ended, 0,
               "odeon: process " + std::to_string(left) +
                   " of the job is left: it has not ended within 30 s of SIGKILL\n");
}

BOOST_AUTO_TEST_CASE(ctrl_c_blames_no_rank) {
  process job{odeon_run(3) + probe({"wait"})};
  await_ranks(job, 3);
  ::kill(-job.pid(), SIGINT);
  check_ending(job.finish(), 130, "odeon: the job was stopped by SIGINT (Interrupt)\n");
}

BOOST_AUTO_TEST_CASE(ranks_that_ignore_sigterm_are_killed) {
  process job{odeon_run(2) + stubborn("$$")};
  await_ranks(job, 2);
  ::kill(job.pid(), SIGTERM);
  check_ending(job.finish(), 143, "odeon: the job was stopped by SIGTERM (Terminated)\n");
}

BOOST_AUTO_TEST_CASE(nohup_keeps_a_job_through_a_hangup) {
  process job{words{"nohup"} + odeon_run(2) + probe({"wait"})};
  const pid_t rank = await_ranks(job, 2);
  ::kill(-job.pid(), SIGHUP);
  ::kill(rank, SIGKILL);
  check_ending(job.finish(), 137, "odeon: rank 0: killed by SIGKILL (Killed)\n");
}

BOOST_AUTO_TEST_CASE(a_killed_launcher_leaves_nothing) {
  process job{odeon_run(2) + stubborn("$$")};
  await_ranks(job, 2);
  ::kill(job.pid(), SIGKILL);
  check_ending(job.finish(), 137, "odeon: the job's launcher was killed\n");
}

BOOST_AUTO_TEST_CASE(a_killed_keeper_leaves_nothing) {
  process job{odeon_run(2) + stubborn("$PPID")};
  ::kill(await_ranks(job, 2), SIGKILL);
  check_ending(job.finish(), 137, "odeon: the job's keeper was killed by SIGKILL (Killed)\n");
}

BOOST_AUTO_TEST_CASE(a_wrapped_rank_dies_even_if_nobody_cleans_up) {
  const words wrapped{"sh", "-c", R"(echo $ODEON_RANK $PPID; "$0" wait; exit)",
                      probe_path("bootstrap_probe")};
  process job{odeon_run(1) + wrapped};
  const pid_t keeper = await_ranks(job, 1);
  job.await_lines(2);
  ::kill(job.pid(), SIGSTOP);
  ::kill(keeper, SIGKILL);
  ::kill(job.pid(), SIGKILL);
  BOOST_TEST(job.finish().status == 137);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(ending_under_mpirun)

BOOST_AUTO_TEST_CASE(an_abort_gives_its_status_and_its_reason) {
  const outcome ended = run(mpirun(2) + probe({"abort", "1", "6"}));
  check_failure(ended, "odeon: rank 1: no more %s coffee\n");
  BOOST_TEST(ended.status == 6);
}

BOOST_AUTO_TEST_CASE(a_rank_whose_abort_gets_no_answer_kills_itself) {
  const outcome ended = run(mpirun(1) + with_stuck("abort") + probe({"abort", "0", "6"}));
  check_failure(ended, "odeon: rank 0: no more %s coffee\n");
  BOOST_TEST(ended.status == 128 + SIGKILL);
}

// PMIx counts its users: the runtime leaves first, and the process as it exits.
BOOST_DATA_TEST_CASE(a_launcher_that_does_not_let_a_rank_leave_fails_the_job,
                     data::make({"finalize 1", "finalize 2"}), call) {
  for (const words& program :
       {words{program_path("odeon-first")}, words{probe_path("embedded_probe"), "task"}})
    check_failure(run(mpirun(1) + with_stuck(call) + program),
                  "rank 0: the end of the job is stuck: the launcher does not let this rank leave");
}

BOOST_AUTO_TEST_CASE(an_exit_without_finishing_fails_the_job) {
  check_failure(run(mpirun(2) + probe({"exit", "1", "0"})), "rank 1");
}

BOOST_AUTO_TEST_CASE(a_killed_rank_ends_the_job) {
  process job{mpirun(2) + probe({"wait"})};
  ::kill(await_ranks(job, 2, 1), SIGKILL);
  check_failure(job.finish(), "rank 1");
}

BOOST_AUTO_TEST_CASE(ctrl_c_ends_the_job) {
  process job{mpirun(2) + probe({"wait"})};
  await_ranks(job, 2);
  ::kill(-job.pid(), SIGINT);
  BOOST_TEST(job.finish().status != 0);
}

BOOST_DATA_TEST_CASE(ranks_die_with_a_killed_mpirun, data::make({false, true}), output_sticks) {
  const scratch_folder session;
  process job{words{"env", "TMPDIR=" + session.path().string()} + mpirun(2) +
              (output_sticks ? with_stuck("output") : words{}) + probe({"wait"})};
  // Their output goes to mpirun, so its end says nothing of them.
  const std::array ranks{watch(await_ranks(job, 2, 0)), watch(await_ranks(job, 2, 1))};
  ::kill(job.pid(), SIGKILL);
  for (const detail::unique_fd& rank : ranks) {
    pollfd gone{rank.get(), POLLIN, 0};
    BOOST_TEST(::poll(&gone, 1, 30'000) == 1);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
