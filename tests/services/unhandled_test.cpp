// What nobody handles in a job that serves, and requests that clients give up.

#include "served.hpp"

namespace odeon::test {

BOOST_AUTO_TEST_SUITE(served_failures)

BOOST_AUTO_TEST_CASE(the_server_goes_on_and_fails_at_its_end) {
  for (const bool throws : {true, false}) {
    testing::cluster job{{.ranks = 1}};
    job.start([&](runtime& rt) -> task<int> {
      rt.publish("clerk 0", rt.system().spawn(clerk));
      co_await rt.listen(service_address);
      const caf::actor weak = rt.system().spawn([]() -> caf::behavior {
        return {[](int) { throw std::runtime_error{"negative density"}; }};
      });
      const future<> sent = throws ? rt.post(weak, 1) : rt.post(weak, 1.5);
      co_await sent;
      co_await rt.serve();
      co_return 0;
    });
    job.run_for(1s);
    testing::cluster client{{.ranks = 1}, job};
    const result<int> answer = client.run([](runtime& rt) -> task<int> {
      const session open = co_await open_session(rt);
      co_return co_await rt.request<int>(open.clerk, 41);
    });
    BOOST_TEST(answer.value() == 42);
    job.at(0).stop_serving();
    check_error(job.wait(), throws ? errc::exception : errc::actor_error,
                throws ? "negative density" : "has no handler for the message (double)");
  }
}

BOOST_AUTO_TEST_CASE(a_clients_wrong_message_fails_only_that_client) {
  served service{{.ranks = 2}};
  for (const int rank : {0, 1}) {
    testing::cluster& client = service.begin_client([rank](runtime& rt) -> task<> {
      const session open = co_await open_session(rt, rank);
      co_await rt.post(open.clerk, 1.5);
      co_await rt.request<int>(open.clerk, 1);
    });
    check_error(client.wait(), errc::actor_error, "has no handler for the message (double)");
  }
  service.stop();
}

BOOST_AUTO_TEST_CASE(a_client_waits_for_its_answers_until_the_grace_is_over) {
  served service;
  int sum = 0;
  service.run_client([&sum](runtime& rt) -> task<> {
    const session open = co_await open_session(rt);
    rt.request(open.clerk, hold_atom::value, on(rt.master(), [](const result<>&) {}));
    for (int count = 0; count < 20; ++count)
      static_cast<void>(rt.request<int>(open.clerk, 1).then([&sum](int two) { sum += two; }));
  });
  BOOST_TEST(sum == 40);
  service.stop();
}

BOOST_AUTO_TEST_CASE(requests_that_time_out_do_not_lock_a_client_out) {
  served service;
  service.run_client([](runtime& rt) -> task<> {
    const session open = co_await open_session(rt);
    const options soon{.deadline = 20ms};
    for (int round = 0; round < 70; ++round) {
      promise<> all;
      for (int count = 0; count < 1000; ++count)
        rt.request(open.clerk, hold_atom::value, soon, all);
      check_error(co_await all.finalize().result(), errc::timed_out, "its deadline passed");
    }
    BOOST_TEST(co_await rt.request<int>(open.clerk, 1) == 2);
  });
  const time_point before = service->now();
  service.stop();
  BOOST_TEST((service->now() - before < 1s));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
