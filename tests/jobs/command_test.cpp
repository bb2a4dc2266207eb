// The command line of `odeon`, with programs that know nothing of Odeon.

#include <fmt/format.h>

#include <filesystem>

#include "jobs.hpp"
#include "odeon/version.hpp"
#include "support/paths.hpp"
#include "support/scratch_folder.hpp"

namespace odeon::test {

namespace fs = std::filesystem;

BOOST_AUTO_TEST_SUITE(command)

BOOST_AUTO_TEST_CASE(help_and_version_go_to_standard_output) {
  check_lines(run({program_path("odeon"), "--version"}), {"odeon " ODEON_VERSION});
  const outcome help = run({program_path("odeon"), "run", "--help"});
  check_ending(help, 0, "");
  BOOST_TEST(contains(help.out, "--soft-limit SIZE"));
}

BOOST_AUTO_TEST_CASE(a_wrong_command_line_is_named_and_starts_nothing) {
  const std::vector<std::pair<words, std::string>> cases{
      {{}, "run, info, bench, scenario, selftest, status, keygen and recover"},
      {{"walk"}, "walk"},
      {{"run", "echo"}, "--ranks"},
      {{"run", "-n", "2"}, "PROGRAM"},
      {{"run", "-n", "0", "echo"}, "--ranks"},
      {{"run", "-n", "two", "echo"}, "--ranks"},
      {{"run", "-n", "2", "--wrokers", "2", "echo"}, "--wrokers"},
      {{"run", "-n", "2", "--workers", "many", "echo"}, "--workers: expected a whole number"},
      {{"run", "-n", "2", "--transport=pigeon", "echo"}, "pigeon"},
      {{"info", "--exit-grace", "5"}, "--exit-grace"}};
  for (const auto& [line, cause] : cases) {
    const outcome ended = run(words{program_path("odeon")} + line);
    check_failure(ended, cause);
    BOOST_TEST(ended.status == 2);
    BOOST_TEST(ended.out.empty());
  }
  check_failure(run(words{"env", "ODEON_COLOUR=red"} + odeon_run(2) + words{"echo"}),
                "ODEON_COLOUR");
}

BOOST_AUTO_TEST_CASE(each_rank_knows_its_number) {
  check_lines(run(odeon_run(3) + words{"sh", "-c", "echo $ODEON_RANK/$ODEON_SIZE"}),
              {"0/3", "1/3", "2/3"});
}

BOOST_AUTO_TEST_CASE(arguments_reach_the_program_untouched) {
  const words odd{"-n", "5", "--help", "", "a b", "[x,y]", "info", "--", "++", "$HOME", "*"};
  const std::string joined = "<-n><5><--help><><a b><[x,y]><info><--><++><$HOME><*>";
  BOOST_TEST(run(odeon_run(1) + words{"printf", "<%s>"} + odd).out == joined);
  BOOST_TEST(run(words{program_path("odeon"), "run", "-n1", "--", "printf", "<%s>"} + odd).out ==
             joined);
}

BOOST_AUTO_TEST_CASE(only_rank_zero_gets_the_input) {
  const words reader{"sh", "-c", "echo \"$ODEON_RANK:$(cat)\""};
  check_lines(run(odeon_run(3) + reader, "hello"), {"0:hello", "1:", "2:"});
}

BOOST_AUTO_TEST_CASE(a_flag_is_stronger_than_a_variable_and_that_than_the_file) {
  const scratch_folder folder;
  const std::string file = folder.write("job.toml", "workers = 3\nbind = false\nexit_grace = '1s'");
  const words sources{"env", "ODEON_CONFIG=" + file, "ODEON_WORKERS=4", "ODEON_EXIT_GRACE=2s",
                      "ODEON_SOFT_LIMIT=1GiB"};
  const words flags{"--workers", "5", "--hard-limit=2GiB"};
  const outcome ended = run(sources + odeon_run(1) + flags + words{program_path("odeon"), "info"});
  for (const char* row : {"workers       5\n", "exit_grace    2s\n", "bind          false\n",
                          "soft_limit    1GiB\n", "hard_limit    2GiB\n"})
    BOOST_TEST(contains(ended.out, row), row << ended);
}

BOOST_AUTO_TEST_CASE(a_program_is_found_beside_odeon) {
  const words bare{"env", "PATH=/nonexistent"};
  check_lines(run(bare + odeon_run(1) + words{"odeon", "--version"}), {"odeon " ODEON_VERSION});
}

BOOST_AUTO_TEST_CASE(a_program_that_cannot_start_is_named_once) {
  check_ending(run(odeon_run(3) + words{"no such program"}), 127,
               "odeon: cannot find \"no such program\" on PATH or beside odeon\n");
  const scratch_folder folder;
  const std::string text = folder.write("notes.txt", "not a program");
  check_ending(run(odeon_run(3) + words{text}), 126,
               fmt::format("odeon: cannot run \"{}\": Permission denied\n", text));
}

BOOST_AUTO_TEST_CASE(bench_becomes_the_program_beside_odeon) {
  const scratch_folder folder;
  const std::string copy = folder.path() / "odeon";
  fs::copy_file(program_path("odeon"), copy);
  check_failure(run({copy, "bench"}), "odeon-bench\": No such file");

  fs::permissions(folder.write("odeon-bench", "#!/bin/sh\nprintf '<%s>' \"$@\"; exit 4\n"),
                  fs::perms::owner_all);
  const outcome ended = run({copy, "bench", "--help", "a b"});
  BOOST_TEST(ended.out == "<--help><a b>");
  BOOST_TEST(ended.status == 4);
}

BOOST_AUTO_TEST_CASE(info_shows_transports_devices_topology_and_placement) {
  const outcome ended = run({"env", "HWLOC_SYNTHETIC=package:2 core:2 pu:2", program_path("odeon"),
                             "info", "-n", "2", "--workers", "1", "--transport", "ofi:pigeon"});
  check_ending(ended, 0, "");
  for (const char* row :
       {"shm           opens\n", "  tcp           opens\n", "ofi:tcp       opens\n",
        "ofi:pigeon    does not open: ", "lo            127.0.0.1", "packages      2\n",
        "allowed CPUs  0-7\n", "rank 0 worker 0: CPU 0-3\n  rank 1 worker 0: CPU 4-7\n"})
    BOOST_TEST(contains(ended.out, row), row << ended);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
