#include "support/simulated.hpp"

namespace odeon::test {
namespace {

task<int> depth_of(int levels) {
  if (levels == 0) co_return 0;
  co_return 1 + co_await depth_of(levels - 1);
}

task<int> after(runtime& rt, duration delay, int value) {
  co_await rt.sleep(delay);
  if (value < 0) throw std::out_of_range{"negative " + std::to_string(value)};
  co_return value;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(futures)

BOOST_AUTO_TEST_CASE(continuations_run_later_and_in_order) {
  simulate(1, [](runtime&) -> task<> {
    promise<int> source;
    std::string log;
    const future<int> shared = source.get_future();
    const future<> first = shared.then([&](int value) { log += "a" + std::to_string(value); });
    const future<int> second = shared.then([&](int value) {
      log += "b";
      return value + 1;
    });
    source.set_value(4);
    BOOST_TEST((log.empty() && shared.is_ready() && !second.is_ready()));
    BOOST_TEST(co_await second == 5);
    BOOST_TEST(co_await shared == 4);
    BOOST_TEST(log == "a4b");
  });
}

BOOST_AUTO_TEST_CASE(then_unwraps_futures_and_passes_errors_on) {
  simulate(1, [](runtime& rt) -> task<> {
    const auto later = [&](int value) { return start(after(rt, 1ms, value)); };
    const int value = co_await future<>{}.then([] { return 7; }).then(later);
    BOOST_TEST(value == 7);

    bool ran = false;
    const future<> skipped = later(-1).then([&](int) { ran = true; });
    check_error(co_await skipped.result(), errc::exception, "negative -1");
    BOOST_TEST(!ran);
    const future<> thrown = future<>{}.then([] { throw error{errc::refused, "mine"}; });
    check_error(co_await thrown.result(), errc::refused, "mine");
  });
}

BOOST_AUTO_TEST_CASE(a_long_chain_overflows_no_stack) {
  simulate(1, [](runtime&) -> task<> {
    promise<int> source;
    future<int> end = source.get_future();
    for (int link = 0; link < 200'000; ++link)
      end = std::move(end).then([](int value) { return value + 1; });
    source.set_value(0);
    BOOST_TEST(co_await end == 200'000);
  });
}

BOOST_AUTO_TEST_CASE(values_need_not_be_copyable) {
  simulate(1, [](runtime&) -> task<> {
    promise<std::unique_ptr<int>> source;
    source.set_value(std::make_unique<int>(3));
    const std::unique_ptr<int> value = co_await source.get_future();
    BOOST_TEST(*value == 3);
  });
}

BOOST_AUTO_TEST_CASE(when_all_waits_for_every_source) {
  simulate(1, [](runtime& rt) -> task<> {
    std::vector<future<int>> sources{start(after(rt, 3ms, 1)), start(after(rt, 1ms, 2))};
    const std::vector<int> values = co_await when_all(sources);
    BOOST_TEST((values == std::vector{1, 2}));
    const auto [number, nothing] = co_await when_all(sources[1], rt.sleep(1ms));
    BOOST_TEST(number == 2);
    co_await when_all(std::vector<future<>>{});

    sources = {start(after(rt, 2ms, -1)), start(after(rt, 1ms, -2)), start(after(rt, 9ms, 3))};
    check_error(co_await when_all(sources).result(), errc::exception, "negative -1");
    BOOST_TEST(sources[2].is_ready());
  });
}

BOOST_AUTO_TEST_CASE(a_misused_promise_says_so) {
  simulate(1, [](runtime&) -> task<> {
    const future<int> orphan = promise<int>{}.get_future();
    check_error(co_await orphan.result(), errc::misuse, "destroyed before it was set");
    promise<> twice;
    twice.set_value();
    check_throws([&] { twice.set_value(); }, errc::misuse, "set twice");
  });
}

BOOST_AUTO_TEST_CASE(a_callback_that_waits_for_a_barrier_is_told_at_once) {
  simulate(2, [](runtime& rt) -> task<> {
    const time_point before = rt.now();
    const future<> callback = future<>{}.then([&] { rt.world().barrier().wait(); });
    check_error(co_await callback.result(), errc::misuse, "wait() inside a task, callback");
    BOOST_TEST((rt.now() == before));
    check_throws([&] { rt.progress(); }, errc::misuse, "inside a task");
  });
}

BOOST_AUTO_TEST_CASE(the_temporaries_that_gcc_12_miscompiles_are_recognised) {
  struct record {
    std::string name;
  };
  std::string text;
  const auto capturing = [copy = std::string{}] { return copy; };
  const auto borrowing = [&text] { return text; };
#if defined(__clang__) || __GNUC__ >= 13
  constexpr bool affected = false;
#else
  constexpr bool affected = true;
#endif
  BOOST_TEST(detail::miscompiled_temporary<record> == affected);
  BOOST_TEST(detail::miscompiled_temporary<decltype(capturing)> == affected);
  BOOST_TEST(!detail::miscompiled_temporary<record&>);
  BOOST_TEST(!detail::miscompiled_temporary<decltype(borrowing)>);
  BOOST_TEST(!detail::miscompiled_temporary<std::string>);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(tasks)

BOOST_AUTO_TEST_CASE(deep_and_long_chains_overflow_no_stack) {
  simulate(1, [](runtime&) -> task<> {
    const int depth = co_await depth_of(100'000);
    BOOST_TEST(depth == 100'000);
    int sum = 0;
    for (int count = 0; count < 500'000; ++count) sum += co_await depth_of(1);
    BOOST_TEST(sum == 500'000);
  });
}

BOOST_AUTO_TEST_CASE(an_awaited_task_rethrows_its_own_exception) {
  simulate(1, [](runtime& rt) -> task<> {
    BOOST_CHECK_THROW(co_await after(rt, 1ms, -1), std::out_of_range);
  });
}

BOOST_AUTO_TEST_CASE(started_tasks_overlap_on_the_virtual_clock) {
  simulate(1, [](runtime& rt) -> task<> {
    const time_point before = rt.now();
    co_await when_all(start(after(rt, 1h, 1)), start(after(rt, 1h, 2)));
    BOOST_TEST((rt.now() - before >= 1h && rt.now() - before < 1h + 1ms));
  });
}

BOOST_AUTO_TEST_CASE(the_end_of_the_job_completes_or_destroys_every_task) {
  const auto token = std::make_shared<int>(0);
  const auto sleeper = [](runtime& rt, std::shared_ptr<int> held) -> task<> {
    const result<> slept = co_await rt.sleep(duration::max()).result();
    *held += !slept && slept.error().code() == errc::shutdown ? 1 : 100;
  };
  const auto stuck = [](std::shared_ptr<int> held) -> task<> {
    const promise<> never;
    co_await never.get_future().then([&] { *held += 100; });
  };
  simulate(1, [&](runtime& rt) -> task<> {
    static_cast<void>(start(sleeper(rt, token)));
    static_cast<void>(start(stuck(token)));
    co_return;
  });
  BOOST_TEST((*token == 1 && token.use_count() == 1));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
