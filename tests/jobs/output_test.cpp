// What ranks print, and where it goes.

#include <fmt/format.h>

#include <algorithm>

#include "jobs.hpp"
#include "support/file_contents.hpp"
#include "support/scratch_folder.hpp"

namespace odeon::test {
namespace {

/// Variables that choose how `runtime_probe` prints.
auto ways_to_print() {
  return data::make({"PROBE_STDIO=", "PROBE_IOSTREAMS=", "PROBE_IOSTREAMS=unsynchronised"});
}

words printing(const words& arguments) {
  return words{probe_path("runtime_probe")} + arguments;
}

words printed_lines(int ranks, int count) {
  words lines;
  for (int rank = 0; rank < ranks; ++rank)
    for (int line = 0; line < count; ++line)
      lines.push_back(fmt::format("rank {} says {}", rank, line));
  std::ranges::sort(lines);
  return lines;
}

/// Its `out` is what the job wrote to a file.
outcome run_into_file(const words& job) {
  const scratch_folder folder;
  const std::string file = folder.path() / "out";
  outcome ended = run(words{"sh", "-c", R"(exec "$@" >"$0")", file} + job);
  ended.out = file_contents(file);
  return ended;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(output)

BOOST_DATA_TEST_CASE(lines_stay_whole_in_a_file_and_in_a_pipe, ways_to_print(), way) {
  const words job = words{"env", way} + odeon_run(4) + printing({"print", "5000"});
  for (const outcome& ended : {run_into_file(job), run(job)}) {
    check_ending(ended, 0, "");
    BOOST_TEST((sorted_lines(ended.out) == printed_lines(4, 5000)));
  }
}

BOOST_DATA_TEST_CASE(no_line_is_lost_when_another_rank_ends_the_job,
                     ways_to_print() * data::make({"last_words_exit", "last_words_kill"}), way,
                     mode) {
  const outcome ended = run_into_file(words{"env", way} + odeon_run(4) + printing({mode, "1"}));
  check_failure(ended, "odeon: rank 1: ");
  BOOST_TEST(sorted_lines(ended.out) == printed_lines(4, 1), boost::test_tools::per_element());
}

BOOST_DATA_TEST_CASE(a_full_disk_fails_the_job, ways_to_print(), way) {
  const words to_full_disk = in_shell(R"(exec env "$@" >/dev/full)") + words{way};
  for (const words& launcher : {words{}, odeon_run(2)}) {
    const outcome ended = run(to_full_disk + launcher + printing({"print", "3"}));
    check_failure(ended, "odeon: rank 0: cannot write the standard output");
    BOOST_TEST(ended.status == 1);
  }
}

BOOST_AUTO_TEST_CASE(a_full_disk_fails_the_command) {
  check_failure(run(in_shell(R"(exec "$@" >/dev/full)") + words{program_path("odeon"), "--help"}),
                "odeon: cannot write the standard output");
}

BOOST_DATA_TEST_CASE(a_closed_standard_descriptor_does_no_harm,
                     data::make({"<&-", ">&-", "2>&-", "<&- >&- 2>&-"}), closed) {
  const words closing = in_shell(std::string{R"(exec "$@" )"} + closed);
  // More than any buffer holds, so that it is written while the job runs.
  const words owned = printing({"print", "5000"});
  const words embedded{probe_path("embedded_probe"), "turns"};
  for (const words& program : {owned, embedded})
    for (const words& start : {closing, closing + odeon_run(2), odeon_run(2) + closing})
      check_ending(run(start + program), 0, "");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
