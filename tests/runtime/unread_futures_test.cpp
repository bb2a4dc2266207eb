// A failure that nobody reads fails the job.

#include "fragile.hpp"

namespace odeon::test {

BOOST_AUTO_TEST_SUITE(unread_futures)

BOOST_AUTO_TEST_CASE(each_kind_of_dropped_failure_fails_the_job) {
  const std::vector<std::function<void(runtime&)>> ways{
      [](runtime& rt) { static_cast<void>(rt.rpc<throw_plainly>(0)); },
      [](runtime& rt) { static_cast<void>(rt.fork(throw_plainly)); },
      [](runtime& rt) { static_cast<void>(start(throw_in_task(rt))); },
      [](runtime& rt) { static_cast<void>(rt.sleep(1ms).then(throw_plainly)); },
      [](runtime& rt) { static_cast<void>(rt.master().call(throw_plainly)); },
      [](runtime& rt) {
        static_cast<void>(rt.parallel_for({0, 9}, [](auto) { throw_plainly(); }));
      },
      [](runtime& rt) {
        promise<> never_finalized;
        rt.rpc<throw_plainly>(0, never_finalized);
      }};
  for (const auto& way : ways)
    check_error(try_job({.ranks = 1}, [&](runtime& rt) -> task<> { co_return way(rt); }),
                errc::exception, "a future failed, and nobody read it: ");
}

BOOST_AUTO_TEST_CASE(so_does_a_last_send_on_a_closed_channel) {
  check_error(try_job({},
                      [](runtime& rt) -> task<> {
                        if (rt.rank() != 0) co_return;
                        const channel out = co_await rt.open_channel(1, qos::ack{});
                        co_await out.close();
                        static_cast<void>(out.send(7, 1));
                      }),
              errc::shutdown, "the channel is closed");
}

BOOST_AUTO_TEST_CASE(so_does_a_transfer_that_nobody_waits_for) {
  const std::vector<char> large(100);
  std::vector<char> small(10);
  check_error(try_job({},
                      [&](runtime& rt) -> task<> {
                        static_cast<void>(rt.rank() == 0 ? rt.send_bulk(1, 7, large)
                                                         : rt.receive_bulk(0, 7, small));
                        co_return;
                      }),
              errc::too_large, "bulk transfer ");
}

BOOST_AUTO_TEST_CASE(one_that_an_exception_drops_or_a_scope_reports_does_not) {
  const auto both_fail = [](runtime& rt) -> task<> {
    const future<int> first = rt.rpc<throw_plainly>(0);
    const future<int> second = rt.rpc<throw_plainly>(0);
    co_await first;
    co_await second;
  };
  simulate(1, [&](runtime& rt) -> task<> {
    const future<> tried = start(both_fail(rt));
    check_error(co_await tried.result(), errc::exception, "negative density");
    const scope work{rt};
    static_cast<void>(work.fork(throw_plainly));
    check_error(co_await work.join().result(), errc::exception, "negative density");
    const std::stop_source stop;
    static_cast<void>(rt.sleep(1h, options{.stop = stop}));
    std::stop_source{stop}.request_stop();
  });
}

BOOST_AUTO_TEST_CASE(a_scope_with_no_join_loses_no_task_and_no_failure) {
  const auto left_after = [](duration time, bool cancels) {
    return try_job({.ranks = 1}, [&](runtime& rt) -> task<> {
      const scope work{rt};
      work.post(throw_plainly);
      if (time != duration{}) co_await rt.sleep(time);
      if (cancels) work.cancel();
    });
  };
  check_error(left_after({}, false), errc::misuse, "a scope was left before its tasks had ended");
  check_error(left_after(1ms, false), errc::exception, "and has failed: negative density");
  check_success(left_after({}, true));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
