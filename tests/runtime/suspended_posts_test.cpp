// Posted coroutines that wait do not block their link.

#include "support/simulated.hpp"

namespace odeon::test {

BOOST_AUTO_TEST_SUITE(suspended_posts)

namespace {

task<> wait_for_gate(promise<>& gate, int& passed) {
  co_await gate.get_future();
  ++passed;
}

task<> bounce(runtime& rt, const std::string& load, int left) {
  for (int copy = 0; left > 0 && copy < 2; ++copy)
    co_await rt.post<bounce>(1 - rt.rank(), load, left - 1);
}

}  // namespace

BOOST_AUTO_TEST_CASE(they_may_wait_for_a_later_post) {
  simulate({.settings = small_limits()}, [](runtime& rt) -> task<> {
    dist<promise<>> gate{rt.world()};
    dist<int> passed{rt.world(), 0};
    for (int count = 0; rt.rank() == 0 && count < 1000; ++count)
      co_await rt.post<wait_for_gate>(1, gate, passed);
    if (rt.rank() == 0) co_await rt.post(1, [](promise<>& own) { own.set_value(); }, gate);
    co_await rt.quiesce();
    BOOST_TEST(*passed == 1000 * rt.rank());
  });
}

BOOST_AUTO_TEST_CASE(two_ranks_may_flood_each_other_from_them) {
  config settings;
  settings.soft_limit = 64 << 10;
  simulate({.settings = settings}, [](runtime& rt) -> task<> {
    const time_point start = rt.now();
    const std::string load(100, 'x');
    co_await bounce(rt, load, 11);
    co_await rt.quiesce();
    BOOST_TEST((rt.now() - start < 1s));
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
