// How ranks find each other, and their CPUs.

#include <fmt/format.h>

#include "jobs.hpp"
#include "launch/placement/affinity.hpp"
#include "support/paths.hpp"

namespace odeon::test {
namespace {

words gathered(int ranks) {
  words lines;
  for (int rank = 0; rank < ranks; ++rank)
    lines.push_back(fmt::format("{0} of {1}, here {0} of {1}", rank, ranks));
  return lines;
}

boost::test_tools::assertion_result two_cpus(boost::unit_test::test_unit_id) {
  boost::test_tools::assertion_result enough{detail::allowed_cpus()->size() >= 2};
  enough.message() << "it needs two CPUs";
  return enough;
}

/// A rank that is a shell script, with the probe as `$0`.
words script(const char* text) {
  return {"sh", "-c", text, probe_path("bootstrap_probe")};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(joining)

BOOST_AUTO_TEST_CASE(a_bare_program_is_one_rank) {
  check_lines(run({probe_path("bootstrap_probe"), "gather"}), gathered(1));
  check_lines(run({"env", "SLURM_NTASKS=1", probe_path("bootstrap_probe"), "gather"}), gathered(1));
}

BOOST_AUTO_TEST_CASE(ranks_gather_parts_of_any_size) {
  for (const int ranks : {1, 2, 3, 8})
    check_lines(run(odeon_run(ranks) + words{probe_path("bootstrap_probe"), "gather"}),
                gathered(ranks));
}

BOOST_AUTO_TEST_CASE(ranks_gather_under_mpirun) {
  for (const int ranks : {1, 3})
    check_lines(run(mpirun(ranks) + words{probe_path("bootstrap_probe"), "gather"}),
                gathered(ranks));
}

BOOST_AUTO_TEST_CASE(a_rank_that_leaves_late_does_not_spoil_the_next_gathering) {
  for (const words& launcher : {odeon_run(6), mpirun(6)})
    check_lines(run(launcher + words{probe_path("bootstrap_probe"), "again"}),
                words(6, "100 of 100"));
}

BOOST_AUTO_TEST_CASE(plain_srun_is_an_error_not_many_lone_ranks) {
  const words slurm{"env", "SLURM_NTASKS=4"};
  check_failure(run(slurm + words{probe_path("bootstrap_probe"), "gather"}), "srun --mpi=pmix");
  check_lines(run(slurm + odeon_run(2) + words{probe_path("bootstrap_probe"), "gather"}),
              gathered(2));
}

BOOST_AUTO_TEST_CASE(a_script_may_run_programs_in_turn) {
  const outcome ended = run(odeon_run(2) + script(R"("$0" gather && "$0" gather)"));
  check_lines(ended, {gathered(2)[0], gathered(2)[0], gathered(2)[1], gathered(2)[1]});
}

BOOST_AUTO_TEST_CASE(two_programs_cannot_be_one_rank) {
  const words nested = script(R"("$0" wait | { read -r _; "$0" gather; kill $$; })");
  check_failure(run(odeon_run(1) + nested), "another program has joined the job as rank 0");
}

BOOST_AUTO_TEST_CASE(a_closed_door_is_an_error) {
  check_failure(run({"env", "ODEON_LAUNCHER=0", probe_path("bootstrap_probe"), "gather"}),
                "ODEON_LAUNCHER");
}

BOOST_AUTO_TEST_CASE(a_rank_that_never_joins_fails_the_others) {
  const outcome ended = run(odeon_run(3) + script(R"([ $ODEON_RANK = 1 ] || exec "$0" gather)"));
  check_failure(ended, "odeon: rank 1: exited without joining the job\n");
}

BOOST_AUTO_TEST_CASE(a_rank_that_finishes_early_fails_the_others) {
  check_ending(run(odeon_run(3) + words{probe_path("bootstrap_probe"), "skip", "2"}), 1,
               "odeon: rank 2: finished while other ranks waited for it\n");
}

BOOST_AUTO_TEST_CASE(more_ranks_than_cpus_stay_inside_the_mask) {
  const std::string cpu = std::to_string(detail::allowed_cpus()->back());
  check_lines(run(words{"taskset", "-c", cpu} + odeon_run(2) +
                  words{probe_path("bootstrap_probe"), "place"}),
              {"0 crowded: " + cpu, "1 crowded: " + cpu});
}

BOOST_AUTO_TEST_CASE(ranks_are_bound_apart_inside_the_mask,
                     *boost::unit_test::precondition(two_cpus)) {
  const std::string first = std::to_string(detail::allowed_cpus()->front());
  const std::string last = std::to_string(detail::allowed_cpus()->back());
  const words mask{"taskset", "-c", first + "," + last};
  const words probe{probe_path("bootstrap_probe"), "place"};
  check_lines(run(mask + odeon_run(2) + probe), {"0: " + first, "1: " + last});
  check_lines(run(mpirun(2) + words{"--bind-to", "none"} + mask + probe),
              {"0: " + first, "1: " + last});
}

BOOST_AUTO_TEST_CASE(ranks_that_are_already_bound_keep_their_sets,
                     *boost::unit_test::precondition(two_cpus)) {
  const std::string first = std::to_string(detail::allowed_cpus()->front());
  const std::string last = std::to_string(detail::allowed_cpus()->back());
  const words reversed =
      script(R"(shift "${ODEON_RANK-$PMIX_RANK}"; exec taskset -c "$1" "$0" place)") +
      words{last, first};
  for (const words& launcher : {odeon_run(2), mpirun(2)})
    check_lines(run(launcher + reversed), {"0: " + last, "1: " + first});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
