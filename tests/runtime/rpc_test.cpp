#include <numeric>

#include "support/simulated.hpp"

namespace odeon::test {
namespace {

int triple(int value) {
  return 3 * value;
}

task<std::string> repeat_later(runtime& rt, const std::string& text, int times) {
  std::string all;
  for (int count = 0; count < times; ++count) {
    co_await rt.sleep(1ms);
    all += text;
  }
  co_return all;
}

void append(std::vector<int>& log, int value) {
  log.push_back(value);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(calls)

BOOST_AUTO_TEST_CASE(every_kind_of_function_can_be_called) {
  for (const int target : {0, 1}) {
    simulate_first({}, [target](runtime& rt) -> task<> {
      BOOST_TEST(co_await rt.rpc(target, [](runtime& there) { return there.rank(); }) == target);
      BOOST_TEST(co_await rt.rpc(target, [](auto a, auto b) { return a + b; }, 1, 0.5) == 1.5);
      BOOST_TEST(co_await rt.rpc(target, [](int& own) { return ++own; }, 1) == 2);
      BOOST_TEST(co_await rt.rpc<triple>(target, 5) == 15);
      BOOST_TEST(co_await rt.rpc<repeat_later>(target, "a long enough text; ", 2) ==
                 "a long enough text; a long enough text; ");
      BOOST_TEST(co_await rt.rpc(target, [](runtime& there) { return there.rpc<triple>(0, 2); }) ==
                 6);
    });
  }
}

BOOST_AUTO_TEST_CASE(views_travel_by_content) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const std::vector<int> numbers{1, 2, 3, 4};
    const auto sum = [](std::span<const int> part) {
      return std::accumulate(part.begin(), part.end(), 0);
    };
    BOOST_TEST(co_await rt.rpc(1, sum, std::span{numbers}.subspan(1, 2)) == 5);
    const std::string tail = co_await rt.rpc(
        1, [](std::string_view text) { return text.substr(3); }, std::string_view{"foobar"});
    BOOST_TEST(tail == "bar");
  });
}

BOOST_AUTO_TEST_CASE(an_exception_reaches_the_caller) {
  simulate_first({}, [](runtime& rt) -> task<> {
    check_error(co_await rt.rpc(1, [] { throw std::logic_error{"no"}; }).result(), errc::exception,
                "rpc to rank 1: no");
    check_error(co_await rt.rpc(1, [] { throw 7; }).result(), errc::exception, "no std::exception");
    const auto later = [](runtime& there) -> task<int> {
      co_await there.sleep(1ms);
      throw error{errc::unavailable, "later"};
    };
    check_error(co_await rt.rpc(1, later).result(), errc::unavailable, "rpc to rank 1: later");
    BOOST_CHECK_THROW(co_await rt.rpc(1, later), error);
    check_error(co_await rt.rpc(-1, [] {}).result(), errc::invalid_argument, "no rank -1");
    check_error(co_await rt.post(2, [] {}).result(), errc::invalid_argument, "post to rank 2");
  });
}

BOOST_AUTO_TEST_CASE(a_failed_post_ends_the_job) {
  check_error(try_job({},
                      [](runtime& rt) -> task<> {
                        if (rt.rank() == 0)
                          co_await rt.post(1, [] { throw std::logic_error{"no"}; });
                      }),
              errc::exception, "rank 1: a post from rank 0 failed: no");
  check_error(try_job({},
                      [](runtime& rt) -> task<> {
                        static_cast<void>(rt.post(5, [] {}));
                        co_return;
                      }),
              errc::invalid_argument, "post to rank 5");
}

BOOST_AUTO_TEST_CASE(calls_and_replies_keep_their_order_whatever_their_size) {
  for (std::uint64_t seed = 0; seed < 5; ++seed) {
    simulate({.seed = seed}, [](runtime& rt) -> task<> {
      dist<std::vector<int>> seen{rt.world()};
      std::vector<int> answered;
      std::vector<int> sent(400);
      std::iota(sent.begin(), sent.end(), 0);
      const auto note = [](std::vector<int>& log, int number, const std::string& ballast) {
        log.push_back(number);
        return ballast;
      };
      for (const int number : sent) {
        const std::string ballast(std::size_t{1} << rt.random() % 18, 'x');
        if (number % 2 == 0) {
          co_await rt.post(1 - rt.rank(), note, seen, number, ballast);
        } else {
          static_cast<void>(
              rt.rpc(1 - rt.rank(), note, seen, number, ballast).then([&answered, number](auto&&) {
                answered.push_back(number);
              }));
        }
      }
      co_await rt.quiesce();
      BOOST_TEST(*seen == sent, boost::test_tools::per_element());
      BOOST_TEST((answered.size() == 200 && std::ranges::is_sorted(answered)));
    });
  }
}

BOOST_AUTO_TEST_CASE(only_a_burst_is_batched_and_links_open_on_first_use) {
  simulate_first({.ranks = 8}, [](runtime& rt) -> task<> {
    co_await rt.sleep(1ms);
    const statistics before = co_await statistics_of(rt);
    for (int count = 0; count < 1000; ++count) co_await rt.post<triple>(7, count);
    const statistics after = co_await statistics_of(rt);
    BOOST_TEST(after.links == before.links + 1);
    BOOST_TEST(after.frames_sent - before.frames_sent == 2U);
  });
}

BOOST_AUTO_TEST_CASE(a_task_suspends_at_the_soft_limit_and_fails_at_the_hard_one) {
  simulate_first({.settings = small_limits()}, [](runtime& rt) -> task<> {
    const auto take = [](const std::string&) {};
    const std::string ballast(40'000, 'x');
    BOOST_TEST(rt.post(1, take, ballast).is_ready());
    const future<> room = rt.post(1, take, ballast);
    BOOST_TEST(!room.is_ready());
    std::vector<future<>> calls;
    calls.reserve(40);
    for (int count = 0; count < 40; ++count) calls.push_back(rt.rpc(1, take, ballast));
    check_error(co_await calls.back().result(), errc::overloaded, "rpc to rank 1: the link is");
    co_await calls.front();
    for (const future<>& each : calls) static_cast<void>(co_await each.result());
    co_await room;
    const std::string oversized(5 << 20, 'x');
    for (int count = 0; count < 3; ++count) co_await rt.rpc(1, take, oversized);
  });
}

BOOST_AUTO_TEST_CASE(a_message_past_the_stated_limit_is_refused) {
  config settings;
  settings.max_message = 1 << 20;
  simulate_first({.settings = settings}, [](runtime& rt) -> task<> {
    const std::vector<std::string> nested(2000, std::string(1000, 'x'));
    check_error(co_await rt.rpc(
                               1, [](auto&&) {}, nested)
                    .result(),
                errc::too_large,
                "rpc to rank 1: the message is larger than max_message, which is 1048576");
    check_error(co_await rt.rpc(1, [] { return std::string(2 << 20, 'x'); }).result(),
                errc::too_large, "max_message");
    BOOST_TEST(co_await rt.rpc<triple>(1, 1) == 3);
  });
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(dists)

BOOST_AUTO_TEST_CASE(calls_wait_in_order_for_a_late_dist) {
  simulate(2, [](runtime& rt) -> task<> {
    dist<std::vector<int>> early{rt.world()};
    if (rt.rank() == 1) {
      co_await rt.sleep(1ms);
      BOOST_TEST(co_await rt.rpc<triple>(0, 1) == 3);
      BOOST_TEST((*early == std::vector{1}));
    }
    dist<std::vector<int>> late{rt.world()};
    if (rt.rank() == 0) {
      co_await rt.post<append>(1, early, 1);
      co_await rt.post(1, [](auto& first, auto&) { first.push_back(2); }, early, late);
      co_await rt.post<append>(1, early, 3);
    }
    co_await rt.quiesce();
    if (rt.rank() == 1) BOOST_TEST((*early == std::vector{1, 2, 3}));
  });
}

BOOST_AUTO_TEST_CASE(a_destroyed_or_mismatched_dist_is_an_error) {
  simulate(2, [](runtime& rt) -> task<> {
    if (rt.rank() == 1) {
      static_cast<void>(dist<int>{rt.world()});
      const dist<double> other{rt.world()};
      co_await rt.world().barrier();
    } else {
      dist<int> first{rt.world()};
      dist<int> second{rt.world()};
      check_error(co_await rt.rpc(1, [](int&) {}, first).result(), errc::misuse, "destroyed");
      check_error(co_await rt.rpc(1, [](int&) {}, second).result(), errc::misuse, "another type");
      co_await rt.world().barrier();
    }
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
