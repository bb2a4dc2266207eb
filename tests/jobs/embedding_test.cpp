// Runtimes inside other programs.

#include <fmt/format.h>

#include "jobs.hpp"
#include "support/file_contents.hpp"
#include "support/paths.hpp"

namespace odeon::test {
namespace {

auto modes() {
  return data::make({"manual", "floating", "dedicated"});
}

words embedded(const words& arguments) {
  return words{probe_path("embedded_probe")} + arguments;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(embedding)

BOOST_AUTO_TEST_CASE(it_starts_only_the_threads_asked_for_and_never_binds_its_caller) {
  check_lines(run(embedded({"count"})), {"0 workers, 0 threads, answer 42, unbound"});
  check_lines(run(words{"env", "ODEON_WORKERS=1"} + embedded({"count"})),
              {"1 workers, 1 threads, answer 42, unbound"});
  check_lines(run(words{"env", "ODEON_SCHEDULER=dedicated"} + embedded({"count"})),
              {"0 workers, 1 threads, answer 42, unbound"});
}

BOOST_DATA_TEST_CASE(the_programs_threads_call_it, modes() * data::make({"0", "2"}), mode,
                     workers) {
  const words job = odeon_run(3) + words{"--scheduler", mode, "--workers", workers};
  check_lines(run(job + embedded({"threads"})), words(3, "300 right"));
}

BOOST_AUTO_TEST_CASE(the_master_moves_to_another_thread_and_is_taken_back) {
  check_lines(run(odeon_run(2) + embedded({"hand_over"})), words(2, "100 right"));
}

BOOST_AUTO_TEST_CASE(each_call_of_a_burst_gets_its_own_answer) {
  check_lines(run(odeon_run(2) + embedded({"burst"})), words(2, "10000 right"));
}

BOOST_AUTO_TEST_CASE(a_master_that_is_never_given_back_is_named) {
  check_failure(run(words{"env", "ODEON_EXIT_GRACE=100ms"} + embedded({"keep"})),
                "another thread held its master");
}

BOOST_DATA_TEST_CASE(runtimes_follow_each_other, transports(), transport) {
  for (const words& launcher : {odeon_run(3), mpirun(3)})
    check_lines(run(launcher + words{"env", fmt::format("ODEON_TRANSPORT={}", transport)} +
                    embedded({"turns"})),
                words(3, "3 -1 3 -1 3"));
}

BOOST_DATA_TEST_CASE(the_destructor_delivers_messages_and_dismisses_actors, transports() * modes(),
                     transport, mode) {
  const words job = odeon_run(3) + words{"--transport", transport, "--scheduler", mode};
  check_lines(run(job + embedded({"leave"})), words(3, "1100"));
}

BOOST_DATA_TEST_CASE(a_waiting_task_ends_with_its_runtime, data::make({"0", "2"}), workers) {
  check_lines(run(odeon_run(2) + words{"--workers", workers} + embedded({"task"})), words(2, "11"));
}

BOOST_AUTO_TEST_CASE(an_exception_on_every_rank_leaves_in_order) {
  check_lines(run(odeon_run(3) + embedded({"throw"})), words(3, "caught no more coffee"));
}

BOOST_DATA_TEST_CASE(an_exception_on_one_rank_ends_the_job, transports(), transport) {
  const words settings{"env", "ODEON_EXIT_GRACE=200ms",
                       fmt::format("ODEON_TRANSPORT={}", transport)};
  for (const words& launcher : {odeon_run(3), mpirun(3)})
    check_failure(run(launcher + settings + embedded({"throw", "1"})),
                  "rank 1: an exception has destroyed");
}

BOOST_AUTO_TEST_CASE(a_rank_that_unwinds_waits_for_the_last_work_of_those_that_follow_it) {
  check_lines(run(odeon_run(2) + words{"--exit-grace", "2s"} + embedded({"slow", "1"})),
              {"1 done", "caught no more coffee"});
}

BOOST_AUTO_TEST_CASE(a_failure_to_start_is_thrown_on_every_rank_and_can_be_survived) {
  const std::string cause = R"(the setting workers is "-1", but must be from 0 to 4096; then 3)";
  const std::string others = "rank 1 cannot start: " + cause;
  for (const words& launcher : {odeon_run(3), mpirun(3)})
    check_lines(run(launcher + embedded({"wrong", "1"})), {others, others, cause});
}

#if defined(WITH_MPI)
BOOST_DATA_TEST_CASE(mpi_works_before_during_and_after, transports(), transport) {
  // MPI keeps to shared memory.
  const words job =
      mpirun(4) + words{"--mca", "pml",        "ob1", "--mca",
                        "btl",   "self,vader", "env", fmt::format("ODEON_TRANSPORT={}", transport)};
  check_lines(run(job + embedded({"mpi"})),
              {"0: 4 8 2 100 6 12", "1: 4 8 4 100 6 12", "2: 4 8 2 100 6 12", "3: 4 8 4 100 6 12"});
}
#endif

#if defined(WITH_HALO)
BOOST_DATA_TEST_CASE(openmp_threads_call_it, modes(), mode) {
  check_lines(run(odeon_run(2) + words{"--scheduler", mode} + embedded({"openmp"})),
              words(2, "300 right"));
}

BOOST_DATA_TEST_CASE(the_halo_exchange_is_exact, transports() * data::make({1, 2, 3}), transport,
                     ranks) {
  const words threads{"env", "OMP_NUM_THREADS=3", "OMP_WAIT_POLICY=passive"};
  check_lines(
      run(threads + odeon_run(ranks) + words{"--transport", transport, program_path("odeon-halo")}),
      {"0 wrong cells"});
}
#endif

BOOST_AUTO_TEST_CASE(the_page_shows_the_whole_halo_exchange) {
  BOOST_TEST(
      contains(file_contents(source_path("docs/embedding.md")),
               "```cpp\n" + file_contents(source_path("apps/examples/halo/halo.cpp")) + "```\n"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
