// Clients share the link from the rank that listens to another, with each other and with the job.

#include "services/served.hpp"
#include "support/footprint.hpp"

namespace odeon::test {
namespace {

/// It sends without waiting for room, and leaves.
rank_body flood_of(int count, std::size_t size) {
  return [=](runtime& rt) -> task<> {
    const server other = co_await rt.connect(service_address);
    const caf::actor slow = co_await other.lookup("slow");
    const std::string text(size, 'x');
    for (int each = 0; each < count; ++each)
      rt.request(slow, text, on(rt.master(), [](const result<>&) {}));
    co_await rt.sleep(50ms);
  };
}

}  // namespace

BOOST_AUTO_TEST_SUITE(relays)

BOOST_AUTO_TEST_CASE(clients_leave_the_job_its_own_hard_limit) {
  testing::cluster_options options{.ranks = 2, .settings = small_limits()};
  options.settings.client_queue = options.settings.client_message = 1 << 20;
  int taken = 0;
  served job{options, publish_plodder(1s, taken)};
  for (int client = 0; client < 10; ++client) job.run_client(flood_of(2, 900 << 10));
  bool has_asked = false;
  const auto ask = [&](runtime& rt) -> task<> {
    const caf::actor far = co_await rt.spawn_on<clerk>(1);
    caf::anon_send(far, put_atom::value, 5);
    has_asked = co_await rt.request<int>(far, caf::get_atom_v) == 5;
  };
  job->at(0).master().post([&] { static_cast<void>(start(ask(job->at(0)))); });
  job->run_for(1min);
  BOOST_TEST(has_asked);
  BOOST_TEST(taken == 20);
  job.stop();
}

BOOST_AUTO_TEST_CASE(a_flood_to_a_slow_actor_holds_up_no_request_to_another) {
  int taken = 0;
  served job{{.ranks = 2}, publish_plodder(100ms, taken)};
  for (int client = 0; client < 2; ++client) job.run_client(flood_of(200, 100'000));
  job.run_client([](runtime& rt) -> task<> {
    const session open = co_await open_session(rt, 1);
    const time_point begun = rt.now();
    co_await rt.post(open.clerk, put_atom::value, 1);
    for (int round = 0; round < 4; ++round) {
      std::vector<future<int>> answers;
      while (answers.size() < 1000) answers.push_back(rt.request<int>(open.clerk, 1));
      for (const future<int>& each : answers) BOOST_TEST(co_await each == 2);
    }
    BOOST_TEST((rt.now() - begun < 50ms));
  });
  job->run_for(1min);
  BOOST_TEST(taken == 400);
  job.stop();
}

BOOST_AUTO_TEST_CASE(names_that_were_taken_away_leave_nothing_behind) {
  if (heap_bytes() == 0) BOOST_TEST_MESSAGE("growth is not measured: a sanitizer has the heap");
  simulate_first({.ranks = 3}, [](runtime& rt) -> task<> {
    const caf::actor named = rt.system().spawn(clerk);
    std::size_t early = 0;
    for (int number = 0; number < 4000; ++number) {
      if (number == 400) early = heap_bytes();
      rt.publish(std::to_string(number), named);
      rt.unpublish(std::to_string(number));
      if (number % 10 == 0) co_await rt.sleep(100us);
    }
    // Each name takes more than 100 bytes on each rank.
    BOOST_TEST(heap_bytes() < early + 200'000);
  });
}

BOOST_AUTO_TEST_CASE(a_slow_publication_does_not_bring_a_name_back) {
  served job{{.ranks = 3}, [](runtime& rt) -> task<> {
               if (rt.rank() == 1) rt.publish("late", rt.system().spawn(clerk));
               if (rt.rank() != 2) co_return;
               co_await rt.sleep(1ms);
               rt.unpublish("late");
               for (int number = 0; number < 200; ++number) rt.unpublish(std::to_string(number));
             }};
  job->faults().set({.delay = 100ms}, {.from = 1, .to = 0});
  job->run_for(5s);
  BOOST_TEST(job.status().published.size() == 3U);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
