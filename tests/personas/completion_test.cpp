#include <stop_token>

#include "support/simulated.hpp"

namespace odeon::test {
namespace {

future<> nap(runtime& rt, duration time) {
  return rt.sleep(time);
}

caf::behavior echo_actor() {
  return {[](int value) { return value; }};
}

/// Calls `check(name, start)` for each kind of operation that takes some time. `start(extra...)`
/// begins one.
template <class Check>
task<> for_each_operation(runtime& rt, Check check) {
  const caf::actor echo = co_await rt.spawn_on<echo_actor>(1);
  const global_ptr<int> word =
      co_await rt.rpc(1, [](runtime& there) { return there.allocate<int>(); });
  const auto rpc = [&](auto&&... extra) { return rt.rpc(1, [] { return 1; }, extra...); };
  const auto request = [&](auto&&... extra) { return rt.request<int>(echo, 1, extra...); };
  const auto put = [&](auto&&... extra) { return rt.put(1, word, extra...); };
  const auto get = [&](auto&&... extra) { return rt.get(word, extra...); };
  const auto add = [&](auto&&... extra) { return rt.atomic(word).fetch_add(1, extra...); };
  const auto sleep = [&](auto&&... extra) { return rt.sleep(1ms, extra...); };
  co_await check("rpc to rank 1", rpc);
  co_await check("request to rank 1", request);
  co_await check("put to rank 1", put);
  co_await check("get to rank 1", get);
  co_await check("atomic to rank 1", add);
  co_await check("sleep", sleep);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(completions)

BOOST_AUTO_TEST_CASE(every_operation_completes_in_each_way_once) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const auto check = [&](std::string name, auto start) -> task<> {
      std::stop_source stop;
      co_await start(options{.deadline = 1s, .stop = stop});

      promise<> counted;
      start(counted);
      start(counted, options{.deadline = 1ns});
      const future<> all = counted.finalize();
      BOOST_TEST(!all.is_ready());
      check_error(co_await all.result(), errc::timed_out, name + ": its deadline passed");

      int calls = 0;
      const auto note = [&](auto outcome) {
        ++calls;
        BOOST_TEST(&current_persona() == &rt.scheduler());
        check_error(outcome, errc::cancelled, name + ": it was cancelled");
      };
      start(on(rt.scheduler(), note), options{.stop = stop});
      stop.request_stop();
      check_error(co_await start(options{.stop = stop.get_token()}).result(), errc::cancelled,
                  name);
      co_await rt.sleep(1s);
      BOOST_TEST(calls == 1);
    };
    co_await for_each_operation(rt, check);
    BOOST_TEST((co_await statistics_of(rt)).timers == 0U);
  });
}

BOOST_AUTO_TEST_CASE(what_has_ended_before_it_starts_never_starts) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const auto explode = [] { throw std::runtime_error{"it ran"}; };
    const std::uint64_t frames = (co_await statistics_of(rt)).frames_sent;
    check_error(co_await rt.rpc(1, explode, options{.deadline = rt.now()}).result(),
                errc::timed_out, "rpc");
    BOOST_TEST((co_await statistics_of(rt)).frames_sent == frames);

    std::stop_source stop;
    bool ran = false;
    const future<> task = rt.fork([&ran] { ran = true; }, options{.stop = stop});
    stop.request_stop();
    check_error(co_await task.result(), errc::cancelled, "fork");
    co_await rt.sleep(1ms);
    BOOST_TEST(!ran);
    check_error(co_await rt.sleep(1h, options{.deadline = 1ms}).result(), errc::timed_out, "sleep");
    BOOST_TEST((co_await statistics_of(rt)).timers == 0U);
    co_await rt.rpc<nap>(1, 1h, options{.deadline = std::chrono::hours::max()});
  });
}

BOOST_AUTO_TEST_CASE(a_collective_takes_them_too) {
  simulate(3, [](runtime& rt) -> task<> {
    if (rt.rank() == 2) co_await rt.sleep(1s);
    const result<> met = co_await rt.world().barrier(options{.deadline = 1ms}).result();
    if (rt.rank() != 2) check_error(met, errc::timed_out, "barrier: its deadline passed");
    const options first_is_late{.deadline = rt.rank() == 0 ? 0s : 10s};
    BOOST_TEST(static_cast<bool>(co_await rt.quiesce(first_is_late).result()) == (rt.rank() != 0));
    promise<> counted;
    rt.world().allreduce(1, std::plus<>{}, counted);
    rt.quiesce(counted);
    co_await counted.finalize();
    BOOST_TEST(co_await rt.world().allreduce(1, std::plus<>{}) == 3);
  });
}

BOOST_AUTO_TEST_CASE(a_counting_promise_says_when_it_is_misused) {
  simulate(1, [](runtime& rt) -> task<> {
    co_await promise<>{}.finalize();
    future<> orphan;
    {
      promise<> counted;
      rt.sleep(1ms, counted);
      check_throws([&] { counted.set_value(); }, errc::misuse, "finalize");
      orphan = counted.get_future();
    }
    check_error(co_await orphan.result(), errc::misuse, "before it was set or finalized");
    promise<> closed;
    co_await closed.finalize();
    check_throws([&] { rt.sleep(1ms, closed); }, errc::misuse, "after finalize");
  });
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(places)

BOOST_AUTO_TEST_CASE(call_and_fork_give_a_value_an_exception_or_a_coroutines_end) {
  simulate(1, [](runtime& rt) -> task<> {
    BOOST_TEST(co_await rt.scheduler().call([] { return current_persona().name(); }) ==
               "scheduler");
    check_error(co_await rt.scheduler().call([] { throw std::runtime_error{"no"}; }).result(),
                errc::exception, "no");
    const auto work = [&rt, text = std::string(100, 'x')]() -> task<std::size_t> {
      persona& own = current_persona();
      co_await rt.sleep(1ms);
      BOOST_TEST((&own == &default_persona() && &own == &current_persona() && own.is_held_here()));
      co_return text.size();
    };
    BOOST_TEST(co_await rt.fork(work) == 100U);
  });
}

BOOST_AUTO_TEST_CASE(a_call_runs_where_it_asks_to_and_waits_for_its_dist) {
  for (const char* mode : {"floating", "dedicated", "manual"}) {
    config settings;
    settings.scheduler = mode;
    settings.workers = 2;
    simulate({.settings = settings}, [](runtime& rt) -> task<> {
      if (rt.rank() == 1) co_await rt.sleep(1s);
      dist<std::string> prefix{rt.world(), "on "};
      const auto where = [](const std::string& start) { return start + current_persona().name(); };
      if (rt.rank() == 0) {
        BOOST_TEST(
            (co_await rt.rpc({1, place::any_worker}, where, prefix)).starts_with("on worker"));
        BOOST_TEST(co_await rt.rpc({1, place::scheduler}, where, prefix) == "on scheduler");
        BOOST_TEST(co_await rt.rpc({1, place::master}, where, prefix) == "on master");
        co_await rt.rpc<nap>({1, place::any_worker}, 1ms);
        check_error(co_await rt.rpc({1, place::any_worker}, [] { throw std::runtime_error{"no"}; })
                        .result(),
                    errc::exception, "rpc to rank 1: no");
        for (int count = 0; count < 20'000; ++count)
          co_await rt.post({1, place::scheduler}, [](std::string& text) { text += 'x'; }, prefix);
      }
      co_await rt.quiesce();
      BOOST_TEST(prefix->size() == (rt.rank() == 1 ? 20'003U : 3U));
    });
  }
}

BOOST_AUTO_TEST_CASE(a_thread_that_never_met_a_runtime_has_a_persona) {
  promise<int> answer;
  default_persona().post([&answer] { answer.set_value(42); });
  BOOST_TEST(!answer.get_future().is_ready());
  BOOST_TEST(answer.get_future().wait() == 42);
  BOOST_TEST(&current_persona() == &default_persona());
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
