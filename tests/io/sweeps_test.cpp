// Every change to the disk in turn is the one that a kill or a failure meets.

#include <set>

#include "io/h5py.hpp"
#include "io/history.hpp"
#include "io/watched_storage.hpp"
#include "io/wrecks.hpp"
#include "jobs/jobs.hpp"
#include "support/paths.hpp"
#include "support/simulated.hpp"

namespace odeon::test {
namespace {

/// The last step that a rank has printed.
int last_step_in(const outcome& ended) {
  const words lines = sorted_lines(ended.out);
  return lines.empty() ? -1 : std::stoi(lines.back());
}

struct failed_run {
  bool has_met_the_failure;
  int flushed = -1;
};

/// The change with that number fails on the victim, and if `stays_full` so do all later ones.
failed_run fail_change(const std::string& path, int victim, int number, bool stays_full) {
  constexpr int ranks = 3;
  int seen = 0;
  watched_storage disk{[&](const watched_storage::change& next) {
    if (++seen <= number || (!stays_full && seen > number + 1)) return;
    tear(next);
    throw error{errc::io_failure, "No space left on device"};
  }};
  failed_run ended{};
  int told = 0;
  simulate(ranks, [&](runtime& rt) -> task<> {
    const history wanted{path, rt.rank() == victim ? &disk : nullptr, false,
                         [&](int step) { ended.flushed = step; }};
    future<> work = start(write_history(rt, wanted));
    const result<> outcome = co_await work.result();
    if (outcome) co_return;
    ++told;
    check_error(outcome, errc::io_failure, "No space left on device");
    check_error(outcome, errc::io_failure, path);
  });
  // Only the tidying after the last commit may fail in silence.
  BOOST_TEST((told == ranks || (told == 0 && ended.flushed == history_steps)), told << " told");
  ended.has_met_the_failure = seen > number;
  return ended;
}

words with_small_disk(const std::string& folder, int kibibytes, const words& job) {
  const char* script = R"(mount -t tmpfs -o "size=$1k" none "$0/small" || exit
shift; "$@" && find "$0/small" -type f -exec cp {} "$0" ';')";
  return words{"unshare", "--user", "--map-root-user",        "--mount", "sh", "-c",
               script,    folder,   std::to_string(kibibytes)} +
         job;
}

boost::test_tools::assertion_result small_disks(boost::unit_test::test_unit_id) {
  const scratch_folder folder;
  std::filesystem::create_directory(folder.path() / "small");
  const outcome tried = run(words{"env"} + with_small_disk(folder.path(), 4, {"true"}));
  boost::test_tools::assertion_result possible{tried.status == 0};
  possible.message() << "a small file system cannot be made here: " << tried.err;
  return possible;
}

/// Gives whether there was room for all of it.
bool check_told_or_done(const outcome& ended, const char* cause) {
  const words said = sorted_lines(ended.err);
  BOOST_TEST(ended.status == 0, ended);
  if (said.empty() && last_step_in(ended) == history_steps) return true;
  BOOST_TEST((said.size() == 2 && said[0] == said[1] && contains(said[0], cause)), ended);
  return false;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(killed_writers)

BOOST_AUTO_TEST_CASE(a_kill_at_every_change_in_turn_loses_nothing_flushed) {
  wrecks left;
  for (const char* victim : {"0", "1"}) {
    for (int number = 0;; ++number) {
      const std::string path = left.next_path();
      const outcome ended = run(odeon_run(2) + words{probe_path("io_probe"), "killed", path, victim,
                                                     std::to_string(number)});
      left.add(path, last_step_in(ended));
      if (ended.status == 0) {
        BOOST_TEST(number > 10);
        break;
      }
      BOOST_TEST_REQUIRE(ended.status == 137, ended);
    }
  }
  BOOST_TEST(left.check() > 10, "kills that needed the journal");
}

BOOST_AUTO_TEST_CASE(survivors_are_told_and_the_file_keeps_its_last_flush) {
  const scratch_folder folder;
  const std::string path = folder.path() / "lost.h5";
  const outcome ended =
      run(odeon_run(3) + words{"--on-failure", "continue", probe_path("io_probe"), "lost", path});
  BOOST_TEST((sorted_lines(ended.out) == words(2, std::string{to_string(errc::peer_lost)})), ended);
  BOOST_TEST(describe({path})[0] == describe_history(3));
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(failed_writes)

BOOST_AUTO_TEST_CASE(every_rank_hears_of_each_failure_and_nothing_flushed_is_lost) {
  wrecks left;
  for (const int victim : {0, 1}) {
    for (const bool stays_full : {false, true}) {
      for (int number = 0;; ++number) {
        BOOST_TEST_INFO_SCOPE("change " << number << " of rank " << victim);
        const std::string path = left.next_path();
        const failed_run ended = fail_change(path, victim, number, stays_full);
        left.add(path, ended.flushed);
        if (!ended.has_met_the_failure) break;
      }
    }
  }
  BOOST_TEST(left.check() > 10, "failures that needed the journal");
}

BOOST_AUTO_TEST_CASE(a_limit_on_the_size_of_files_loses_nothing_flushed) {
  wrecks left;
  std::set<int> steps_reached;
  for (int limit = 512; limit < 1 << 20; limit += 12000) {
    const std::string path = left.next_path();
    const outcome ended =
        run(odeon_run(2) + words{probe_path("io_probe"), "limited", path, std::to_string(limit)});
    left.add(path, last_step_in(ended));
    steps_reached.insert(last_step_in(ended));
    if (check_told_or_done(ended, "File too large")) break;
  }
  BOOST_TEST(steps_reached.size() >= std::size_t{history_steps});
  left.check();
}

BOOST_AUTO_TEST_CASE(a_limit_that_leaves_no_room_for_shared_memory_is_named) {
  const scratch_folder folder;
  check_failure(run(words{"prlimit", "--fsize=100000"} + odeon_run(2) +
                    words{probe_path("io_probe"), "limited", folder.path() / "history.h5"}),
                "ulimit -f allows 100000");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(full_disks, *boost::unit_test::precondition(small_disks))

BOOST_AUTO_TEST_CASE(a_file_system_of_any_size_keeps_what_was_flushed) {
  wrecks left;
  std::set<int> steps_reached;
  for (int kibibytes = 4; kibibytes < 1024; kibibytes += 8) {
    const std::filesystem::path path = left.next_path();
    const std::filesystem::path small = path.parent_path() / "small";
    std::filesystem::create_directory(small);
    const words job =
        odeon_run(2) + words{probe_path("io_probe"), "limited", small / path.filename()};
    const outcome ended = run(with_small_disk(path.parent_path(), kibibytes, job));
    left.add(path, last_step_in(ended));
    steps_reached.insert(last_step_in(ended));
    if (check_told_or_done(ended, "No space left on device")) break;
  }
  BOOST_TEST(steps_reached.size() >= std::size_t{history_steps});
  left.check();
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
