#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "jobs/jobs.hpp"
#include "odeon/fabric/in_quotes.hpp"
#include "selftest/schedule.hpp"
#include "support/paths.hpp"
#include "support/scratch_folder.hpp"

namespace odeon::test {
namespace {

words self_test() {
  return {program_path("odeon"), "selftest"};
}

/// How many lines of the output start and go on like that.
long count_lines(const outcome& ended, std::string_view start, std::string_view part) {
  return std::ranges::count_if(sorted_lines(ended.out), [&](const std::string& line) {
    return line.starts_with(start) && contains(line, part);
  });
}

std::multiset<std::pair<int, int>> scheduled_pairs(const std::vector<std::uint64_t>& hosts) {
  std::multiset<std::pair<int, int>> pairs;
  for (const selftest::pairing& round : selftest::schedule(hosts)) {
    std::set<int> busy;
    for (const auto& [first, second] : round) {
      BOOST_TEST((busy.insert(first).second && busy.insert(second).second));
      pairs.emplace(first, second);
    }
  }
  return pairs;
}

words unshared() {
  return {"unshare", "--user", "--map-root-user", "--net", "--mount"};
}

boost::test_tools::assertion_result has_two_hosts(boost::unit_test::test_unit_id) {
  const outcome tried = run(words{"env"} + unshared() +
                            words{"sh", "-c",
                                  "PATH=$PATH:/usr/sbin:/sbin; ip link add type veth && "
                                  "nft add table ip t && mount -t tmpfs none /sys/class"});
  boost::test_tools::assertion_result possible{tried.status == 0};
  possible.message() << "namespaces with a veth pair cannot be made here: " << tried.err;
  return possible;
}

/// Rank 1, which is on the second host, first runs a line of shell.
outcome on_two_hosts(const std::string& sabotage, const words& arguments) {
  const scratch_folder folder;
  const words wrapper{"sh", "-ec",
                      fmt::format(R"([ $ODEON_RANK != 1 ] || {}; exec "$@")", sabotage), "sh"};
  return run(
      unshared() +
      words{"sh", source_path("tests/jobs/two_hosts.sh"), folder.path(), program_path("odeon")} +
      wrapper + self_test() + arguments);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(selftest_on_one_host)

BOOST_AUTO_TEST_CASE(every_pair_of_hosts_is_scheduled_once_and_no_rank_twice_at_a_time) {
  for (int size = 2; size <= 9; ++size) {
    std::vector<std::uint64_t> apart;
    std::multiset<std::pair<int, int>> all;
    for (int rank = 0; rank < size; ++rank) {
      apart.push_back(static_cast<std::uint64_t>(rank));
      for (int lower = 0; lower < rank; ++lower) all.emplace(lower, rank);
    }
    BOOST_TEST((scheduled_pairs(apart) == all));
    BOOST_TEST((scheduled_pairs(std::vector<std::uint64_t>(apart.size())) == all));
  }
  const std::multiset<std::pair<int, int>> mixed{{0, 1}, {0, 2}, {0, 4}, {0, 5}, {1, 3}, {1, 5}};
  BOOST_TEST((scheduled_pairs({0, 1, 0, 1, 0, 5}) == mixed));
}

BOOST_AUTO_TEST_CASE(started_bare_it_is_one_rank) {
  const outcome ended = run(self_test());
  check_ending(ended, 0, "");
  BOOST_TEST(ended.out.ends_with("passed: ranks 1, hosts 1, pairs 1\n"), ended);
}

BOOST_DATA_TEST_CASE(it_checks_all_pairs_and_leaves_no_file, transports(), transport) {
  const scratch_folder folder;
  const outcome ended = run(odeon_run(3) + words{"--transport", transport} + self_test() +
                            words{"--dir", folder.path()});
  check_ending(ended, 0, "");
  BOOST_TEST(count_lines(ended, "ok rank ", fmt::format("): {}, round trip", transport)) == 3);
  BOOST_TEST(count_lines(ended, "ok \"", folder.path().native()) == 1);
  BOOST_TEST(std::filesystem::is_empty(folder.path()));
}

BOOST_AUTO_TEST_CASE(a_missing_folder_is_named) {
  const scratch_folder folder;
  const std::string missing = folder.path() / "missing";
  const outcome ended = run(odeon_run(2) + self_test() + words{"--dir", missing});
  check_failure(ended, fmt::format("selftest failed: {}", fabric::in_quotes(missing)));
  BOOST_TEST(ended.status == 1);
}

BOOST_AUTO_TEST_CASE(a_wrong_option_is_named_once) {
  const outcome ended = run(odeon_run(2) + self_test() + words{"--dir", ""});
  check_ending(ended, 2, "--dir: the path is empty\nRun with --help for more information.\n");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(selftest_on_two_hosts, *boost::unit_test::precondition(has_two_hosts))

BOOST_AUTO_TEST_CASE(each_pair_names_its_transport) {
  const outcome ended = on_two_hosts("true", {});
  check_ending(ended, 0, "");
  BOOST_TEST(count_lines(ended, "ok rank 0", "): tcp,") == 1);
  BOOST_TEST(count_lines(ended, "ok rank ", "): shm,") == 2);
  BOOST_TEST(ended.out.ends_with("passed: ranks 4, hosts 2, pairs 3\n"), ended);
}

BOOST_AUTO_TEST_CASE(a_firewall_that_drops_tcp_fails_the_pair_and_hangs_nothing) {
  const outcome ended = on_two_hosts(
      "nft 'add table ip wall; add chain ip wall in { type filter hook input priority 0; };"
      "add rule ip wall in ip protocol tcp drop'",
      {"--timeout", "2"});
  BOOST_TEST(ended.status == 1, ended);
  BOOST_TEST(count_lines(ended, "FAILED rank 0", "and rank 1: no answer within 2 s") == 1, ended);
}

BOOST_AUTO_TEST_CASE(a_folder_that_the_hosts_do_not_share_fails) {
  const scratch_folder local;
  const outcome ended = on_two_hosts(
      fmt::format(R"(exec unshare --mount sh -c 'mount -t tmpfs none "$0"; exec "$@"' '{}' "$@")",
                  local.path().native()),
      {"--dir", local.path()});
  BOOST_TEST(ended.status == 1, ended);
  BOOST_TEST(count_lines(ended, "FAILED \"", local.path().native()) == 1, ended);
  BOOST_TEST(std::filesystem::is_empty(local.path()));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
