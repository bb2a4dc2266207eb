#include <boost/test/unit_test.hpp>

#include "transports/shm/poll_backoff.hpp"

namespace odeon::fabric {
namespace {

using std::chrono::nanoseconds;

/// Packets that come at one pace while the reader backs off, and at another while it does not.
struct paced_exchange {
  /// Gives the number of those windows in which it was on.
  int run(int windows, nanoseconds with, nanoseconds without) {
    int on = 0;
    for (int window = 0; window < windows; ++window) {
      on += backoff.is_on() ? 1 : 0;
      do now += backoff.is_on() ? with : without;
      while (!backoff.count(1));
      backoff.end_window(now);
    }
    return on;
  }

  shm::poll_backoff backoff;
  time_point now;
};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(poll_backoffs, paced_exchange)

BOOST_AUTO_TEST_CASE(it_follows_whichever_way_is_faster) {
  BOOST_TEST(run(1000, nanoseconds{350}, nanoseconds{600}) > 970);
  // The threads now share a cache. It takes the longest interval to find that out.
  BOOST_TEST(run(1000, nanoseconds{200}, nanoseconds{150}) < 90);
  BOOST_TEST(run(1000, nanoseconds{350}, nanoseconds{600}) > 910);
}

BOOST_AUTO_TEST_CASE(it_pauses_only_where_that_is_faster_too) {
  const auto windows_with_pauses = [&](nanoseconds with, nanoseconds without) {
    int count = 0;
    for (int window = 0; window < 1000; ++window) {
      count += backoff.pauses() ? 1 : 0;
      run(1, backoff.pauses() ? with : without, nanoseconds{600});
    }
    return count;
  };
  BOOST_TEST(windows_with_pauses(nanoseconds{500}, nanoseconds{330}) < 30);
  BOOST_TEST(windows_with_pauses(nanoseconds{350}, nanoseconds{600}) > 870);
}

BOOST_AUTO_TEST_CASE(it_is_only_tried_where_it_gains_nothing) {
  BOOST_TEST(run(1000, nanoseconds{590}, nanoseconds{600}) < 25);
}

BOOST_AUTO_TEST_CASE(rare_packets_are_never_held_back) {
  BOOST_TEST(run(1000, nanoseconds{4000}, nanoseconds{8000}) == 0);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric
