#include "odeon/personas/detail/execution/idling.hpp"

#include <boost/test/unit_test.hpp>

namespace odeon::detail {
namespace {

using namespace std::chrono_literals;

struct waiting_thread {
  /// Returns whether it was allowed.
  bool yield_for(duration taken) {
    if (!budget.allows(now)) return false;
    budget.spend(now, now + taken);
    now += taken;
    return true;
  }

  yield_budget budget;
  time_point now{1h};
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(yields, waiting_thread)

BOOST_AUTO_TEST_CASE(a_quiet_host_with_interruptions_never_refuses_one) {
  for (int count = 0; count < 100'000; ++count)
    BOOST_TEST_REQUIRE(yield_for(count % 2000 == 0 ? 4ms : 100us));
}

BOOST_AUTO_TEST_CASE(beside_a_busy_thread_they_take_a_small_share_of_the_time) {
  duration lost{};
  for (const time_point end = now + 10s; now < end; now += 100us)
    if (yield_for(3ms)) lost += 3ms;
  BOOST_TEST((lost > 200ms && lost < 400ms));
}

BOOST_AUTO_TEST_CASE(among_the_threads_of_its_own_job_a_burst_of_slow_ones_is_allowed) {
  budget.share_core_with_job();
  for (int count = 0; count < 50; ++count) BOOST_TEST_REQUIRE(yield_for(2ms));
}

BOOST_AUTO_TEST_CASE(a_stopped_process_yields_again_within_a_second) {
  BOOST_TEST(yield_for(1h));
  BOOST_TEST(!budget.allows(now));
  BOOST_TEST(budget.allows(now + 1s));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::detail
