// Ranks that answer pings, and that the job's own transport does or does not reach.

#include <odeon/runtime/faults.hpp>

#include "support/simulated.hpp"

namespace odeon::test {
namespace {

/// From now on only pings get through.
void block_all_but_pings(testing::cluster& job) {
  job.faults().set({.drop = 1});
  job.faults().allow_only(
      [](const testing::passage& each) { return each.kind != testing::traffic::ping; });
}

task<int> call_for_ever(runtime& rt) {
  for (;; co_await rt.sleep(10ms)) co_await rt.rpc(1 - rt.rank(), [] {});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(unreachable_ranks)

BOOST_AUTO_TEST_CASE(one_that_polls_and_is_not_reached_is_lost_after_the_timeout) {
  // Only a job that can lose a rank has a liveness ring.
  testing::cluster job{{.ranks = 2, .datagrams = true, .mishaps = {death(0, 1h)}}};
  job.start(call_for_ever);
  job.run_for(1s);
  block_all_but_pings(job);
  const time_point start = job.now();
  check_error(
      job.wait(1min), errc::peer_lost,
      "it polls and answers pings, but sim has not reached it within failure_timeout (10s)");
  BOOST_TEST((job.now() - start >= 10s && job.now() - start < 15s));
}

BOOST_AUTO_TEST_CASE(blocks_that_end_in_time_do_not_add_up) {
  testing::cluster job{{.ranks = 2, .datagrams = true, .mishaps = {death(0, 1h)}}};
  job.start(call_for_ever);
  for (int round = 0; round < 5; ++round) {
    job.run_for(600ms);
    block_all_but_pings(job);
    job.run_for(8s);
    job.faults().clear();
  }
  BOOST_TEST(!job.outcome().has_value());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
