// A script's control, from C++.

#include "support/simulated.hpp"

namespace odeon::test {
namespace {

/// Rank 0 calls rank 1 that many times, and counts the answers.
application calling(int calls, int& answered) {
  return [calls, &answered](runtime& rt) -> task<int> {
    for (int call = 0; call < calls && rt.rank() == 0; ++call)
      answered += co_await rt.rpc(1, [] { return 1; });
    co_return 0;
  };
}

}  // namespace

BOOST_AUTO_TEST_SUITE(controlled_clusters)

BOOST_AUTO_TEST_CASE(a_partition_holds_calls_until_it_heals) {
  for (const bool datagrams : {false, true}) {
    int answered = 0;
    testing::cluster job{{.datagrams = datagrams}};
    job.start(calling(10, answered));
    BOOST_TEST(job.run_until([&] { return answered == 3; }));
    job.faults().partition({0}, {1});
    check_error(job.wait(1s), errc::timed_out, "rank 0 waits for");
    BOOST_TEST(answered <= 4);
    job.faults().heal();
    BOOST_TEST(job.wait().value() == 0);
    BOOST_TEST(answered == 10);
  }
}

BOOST_AUTO_TEST_CASE(exactly_the_nth_message_is_lost_and_sent_again) {
  int answered = 0;
  std::vector<std::uint64_t> lost;
  int resends = 0;
  testing::cluster job{{.datagrams = true}};
  job.faults().drop(4, testing::traffic::message, {.from = 0, .to = 1});
  job.faults().watch([&](const testing::passage& each) {
    if (each.is_blocked) lost.push_back(each.number);
    resends += each.kind == testing::traffic::resend ? 1 : 0;
  });
  BOOST_TEST(job.run(calling(10, answered)).value() == 0);
  BOOST_TEST((lost == std::vector<std::uint64_t>{4} && resends >= 1 && answered == 10));
}

BOOST_AUTO_TEST_CASE(a_job_is_killed_and_started_again_beside_another) {
  int answered = 0;
  int others = 0;
  testing::cluster job;
  testing::cluster other{{}, job};
  job.start(calling(1000, answered));
  other.start(calling(5, others));
  job.run_until([&] { return answered == 100; });
  BOOST_TEST(testing::statistics_of(job.at(0)).frames_sent >= 100U);
  job.pause(1);
  job.run_for(1s);
  BOOST_TEST(answered <= 101);
  job.kill(1);
  check_error(job.wait(), errc::peer_lost, "rank 1");
  BOOST_TEST((!job.is_alive(1) && others == 5 && other.outcome()));
  answered = 0;
  job.start(calling(7, answered));
  BOOST_TEST((job.wait().value() == 0 && answered == 7));
}

BOOST_AUTO_TEST_CASE(the_seed_decides_the_digest) {
  const auto digest = [](std::uint64_t seed) {
    int answered = 0;
    testing::cluster job{{.seed = seed, .datagrams = true, .faults = {.drop = 0.2}}};
    job.run(calling(20, answered)).value();
    return job.digest();
  };
  BOOST_TEST(digest(1) == digest(1));
  BOOST_TEST(digest(1) != digest(2));
}

BOOST_AUTO_TEST_CASE(a_bad_argument_is_named) {
  testing::cluster job;
  check_throws([&] { job.kill(0); }, errc::misuse, "call start first");
  check_throws([&] { job.faults().cut({0}, {2}); }, errc::invalid_argument, "no rank 2");
  check_throws([&] { job.faults().set({.drop = 0.1}); }, errc::invalid_argument, "datagrams");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
