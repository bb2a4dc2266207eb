#include <cmath>
#include <numeric>
#include <set>

#include "support/simulated.hpp"
#include "tasks/task_pool.hpp"

namespace odeon::test {
namespace {

testing::cluster_options job_of(int ranks, int workers, std::uint64_t seed = 1) {
  testing::cluster_options options{.ranks = ranks, .seed = seed};
  options.settings.workers = workers;
  return options;
}

/// Rank 0 runs the body in jobs of several shapes.
void in_each_job(const rank_body& body) {
  for (const auto& [ranks, workers] : {std::pair{1, 1}, {1, 4}, {2, 1}, {5, 2}})
    for (std::uint64_t seed = 0; seed < 3; ++seed)
      simulate_first(job_of(ranks, workers, seed), body);
}

task<long> fibonacci(runtime& rt, int n) {
  if (n < 2) co_return n;
  const future<long> left = rt.fork<fibonacci>(anywhere, n - 1);
  const future<long> right = rt.fork<fibonacci>(anywhere, n - 2);
  const long sum = co_await left;
  co_return sum + co_await right;
}

task<int> chain(runtime& rt, int left) {
  if (left == 0) co_return 0;
  co_return 1 + co_await rt.fork<chain>(anywhere, left - 1);
}

task<> sleep_below(runtime& rt, int left) {
  const future<> below = left == 0 ? rt.sleep(1h) : rt.fork(sleep_below, left - 1);
  co_await below;
}

task<> chain_of_scopes(scope& outer, int left, bool throws) {
  if (left == 0 && throws) throw std::runtime_error{"the end"};
  if (left == 0) co_return;
  const scope inner = outer.nest();
  inner.post<chain_of_scopes>(anywhere, left - 1, throws);
  co_await inner.join();
}

void spread(scope& work, dist<long>& leaves, int depth) {
  if (depth == 0) ++*leaves;
  for (int child = 0; depth > 0 && child < 2; ++child)
    work.post<spread>(anywhere, leaves, depth - 1);
}

/// It has no end, but throws once it has reached the last rank.
void grow(scope& work, bool throws) {
  if (throws && work.rt().rank() == work.rt().size() - 1 && work.rt().random() % 50 == 0)
    throw std::runtime_error{"found it"};
  for (int child = 0; child < 2; ++child) work.post<grow>(anywhere, throws);
}

/// Counts its copies.
struct tracked {
  static inline long alive = 0;
  static inline long most = 0;

  tracked() noexcept { most = std::max(most, ++alive); }
  tracked(const tracked&) noexcept : tracked{} {}
  ~tracked() { --alive; }
};

task<long> count_leaves(runtime& rt, const tracked& mark, int depth) {
  if (depth == 0) co_return 1;
  const future<long> left = rt.fork(count_leaves, mark, depth - 1);
  const future<long> right = rt.fork(count_leaves, mark, depth - 1);
  const long sum = co_await left;
  co_return sum + co_await right;
}

caf::behavior summer(caf::event_based_actor* self) {
  return {[self](int last) {
    auto answer = self->make_response_promise<std::int64_t>();
    runtime_of(self).parallel_reduce(
        anywhere, {0, last}, std::int64_t{0}, std::plus<>{}, [](std::int64_t each) { return each; },
        on(self, [answer](result<std::int64_t> sum) mutable { answer.deliver(*sum); }));
    return answer;
  }};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tasks)

BOOST_AUTO_TEST_CASE(a_fork_gives_its_value_or_the_same_error_wherever_it_ran) {
  in_each_job([](runtime& rt) -> task<> {
    BOOST_TEST(co_await rt.fork<fibonacci>(anywhere, 14) == 377);
    auto owned = std::make_unique<int>(40);
    const auto add = [](std::unique_ptr<int> one, int other) { return *one + other; };
    BOOST_TEST(co_await rt.fork(add, std::move(owned), 2) == 42);

    std::vector<future<>> failing;
    failing.reserve(20);
    for (int count = 0; count < 20; ++count)
      failing.push_back(
          rt.fork(anywhere, [](const std::string& why) { throw std::runtime_error{why}; }, "no"));
    for (const future<>& each : failing) {
      const result<> outcome = co_await each.result();
      check_error(outcome, errc::exception, "no");
      BOOST_TEST(outcome.error().what() == std::string{"no"});
    }
  });
}

BOOST_AUTO_TEST_CASE(only_tasks_that_may_move_leave_their_rank_and_all_workers_steal) {
  simulate_first(job_of(4, 3), [](runtime& rt) -> task<> {
    const auto where = [](runtime& here) { return std::pair{here.rank(), here.this_worker()}; };
    std::vector<future<std::pair<int, int>>> fixed;
    std::vector<future<std::pair<int, int>>> loose;
    for (int count = 0; count < 20'000; ++count) {
      fixed.push_back(rt.fork(where));
      loose.push_back(rt.fork(anywhere, where));
    }
    std::set<std::pair<int, int>> places;
    for (const auto& each : fixed) places.insert(co_await each);
    BOOST_TEST((places == std::set<std::pair<int, int>>{{0, 0}, {0, 1}, {0, 2}}));
    std::set<int> ranks;
    for (const auto& each : loose) ranks.insert((co_await each).first);
    BOOST_TEST(ranks.size() == 4U);
    const statistics counts = co_await statistics_of(rt);
    BOOST_TEST((counts.tasks >= 20'000 && counts.tasks_stolen > 0 && counts.tasks_lent > 0));
  });
}

BOOST_AUTO_TEST_CASE(a_task_that_moves_takes_views_by_content_and_actors_with_it) {
  simulate_first(job_of(3, 1), [](runtime& rt) -> task<> {
    const caf::actor doubler =
        rt.system().spawn([] { return caf::behavior{[](int x) { return 2 * x; }}; });
    const auto ask = [](runtime& here, const caf::actor& whom, const std::vector<int>& numbers) {
      return here.request<int>(whom, numbers.at(1));
    };
    std::vector<future<int>> answers;
    std::vector<int> numbers(2);
    for (numbers[1] = 0; numbers[1] < 30; ++numbers[1])
      answers.push_back(rt.fork(anywhere, ask, doubler, std::span{numbers}));
    for (int place = 0; const future<int>& each : answers) BOOST_TEST(co_await each == 2 * place++);
    BOOST_TEST((co_await statistics_of(rt)).tasks_lent > 0U);
  });
}

BOOST_AUTO_TEST_CASE(a_join_waits_for_every_task_wherever_it_ran) {
  for (const int ranks : {1, 2, 3, 7})
    for (std::uint64_t seed = 0; seed < 4; ++seed) {
      std::vector<const long*> all;
      simulate(job_of(ranks, 2, seed), [&](runtime& rt) -> task<> {
        dist<long> leaves{rt.world(), 0};
        all.push_back(&*leaves);
        if (rt.rank() == 0) {
          const scope work{rt};
          work.post<spread>(anywhere, leaves, 13);
          const future<long> beside = work.fork<fibonacci>(anywhere, 10);
          co_await work.join();
          long sum = 0;
          for (const long* each : all) sum += *each;
          BOOST_TEST(sum == 1 << 13);
          BOOST_TEST(co_await beside == 55);
        }
        co_await rt.world().barrier();
        BOOST_TEST(*leaves > 0);
      });
    }
}

BOOST_AUTO_TEST_CASE(quiesce_waits_for_tasks_and_idle_ranks_send_nothing) {
  simulate(job_of(5, 2), [](runtime& rt) -> task<> {
    dist<long> leaves{rt.world(), 0};
    const scope work{rt};
    work.post<spread>(anywhere, leaves, 8 + rt.rank());
    co_await rt.quiesce();
    BOOST_TEST(co_await rt.world().allreduce(*leaves, std::plus<>{}) == 31 << 8);
    co_await work.join();
    co_await rt.sleep(100ms);
    const statistics before = co_await statistics_of(rt);
    co_await rt.sleep(100ms);
    BOOST_TEST((co_await statistics_of(rt)).frames_sent == before.frames_sent);
    co_await rt.sleep(100ms);
  });
}

BOOST_AUTO_TEST_CASE(an_exception_a_cancel_or_a_deadline_ends_endless_work_on_every_rank) {
  in_each_job([](runtime& rt) -> task<> {
    const scope failing{rt};
    failing.post<grow>(anywhere, true);
    check_error(co_await failing.join().result(), errc::exception, "found it");
    BOOST_TEST(failing.is_cancelled());

    const scope outer{rt};
    const scope inner = outer.nest();
    inner.post<grow>(anywhere, false);
    co_await rt.sleep(10us);
    outer.cancel();
    const future<int> late = outer.fork([] { return 1; });
    check_error(co_await late.result(), errc::cancelled, "cancelled");
    check_error(co_await inner.join().result(), errc::cancelled, "cancelled");
    check_error(co_await outer.join().result(), errc::cancelled, "cancelled");

    const scope timed{rt};
    timed.post<grow>(anywhere, false);
    check_error(co_await timed.join(options{.deadline = 10us}).result(), errc::timed_out, "join");
    const auto never_joins = [&rt]() -> task<> {
      const scope left{rt};
      left.post<grow>(anywhere, false);
      co_await rt.sleep(10us);
      throw std::runtime_error{"it leaves"};
    };
    const future<> tried = start(never_joins());
    check_error(co_await tried.result(), errc::exception, "it leaves");
  });
}

BOOST_AUTO_TEST_CASE(an_inner_scope_fails_alone) {
  simulate(1, [](runtime& rt) -> task<> {
    const scope outer{rt};
    const scope inner = outer.nest();
    const future<> thrown = inner.fork([] { throw error{errc::not_found, "nothing"}; });
    check_error(co_await thrown.result(), errc::not_found, "nothing");
    check_error(co_await inner.join().result(), errc::not_found, "nothing");
    BOOST_TEST(co_await outer.fork([] { return 7; }) == 7);
    co_await outer.join();
  });
}

BOOST_AUTO_TEST_CASE(misuse_of_a_scope_is_named) {
  simulate(1, [](runtime& rt) -> task<> {
    const scope work{rt};
    const future<> own = work.fork([](scope& same) { return same.join(); });
    check_error(co_await work.join().result(), errc::misuse, "its own scope");
    check_error(co_await work.join().result(), errc::misuse, "joined before");
    check_error(co_await work.fork([] {}).result(), errc::misuse, "has ended");
    check_error(co_await work.fork([] {}, future<>{}).result(), errc::misuse, "has ended");
    check_throws([&] { work.post([] {}); }, errc::misuse, "has ended");
    check_throws([&] { static_cast<void>(work.nest()); }, errc::misuse, "has ended");
  });
}

BOOST_AUTO_TEST_CASE(a_task_waits_for_its_futures_and_gets_their_values_or_errors) {
  in_each_job([](runtime& rt) -> task<> {
    promise<int> late;
    const time_point start = rt.now();
    const future<int> sum = rt.fork(
        anywhere, [](int a, int b, long c) { return a + b + static_cast<int>(c); },
        late.get_future(), rt.sleep(1ms), 2, rt.fork<fibonacci>(anywhere, 6));
    co_await rt.sleep(100us);
    BOOST_TEST(!sum.is_ready());
    late.set_value(30);
    BOOST_TEST(co_await sum == 40);
    BOOST_TEST((rt.now() - start >= 1ms));

    bool ran = false;
    promise<int> broken;
    const scope work{rt};
    work.post([&ran](int) { ran = true; }, broken.get_future());
    const future<> joined = work.join();
    co_await rt.sleep(100us);
    BOOST_TEST(!joined.is_ready());
    broken.set_error({errc::not_found, "no input"});
    check_error(co_await joined.result(), errc::not_found, "no input");
    BOOST_TEST(!ran);
  });
}

BOOST_AUTO_TEST_CASE(a_loop_runs_each_index_once_and_combines_in_order) {
  in_each_job([](runtime& rt) -> task<> {
    for (const int size : {0, 1, 2, 1000}) {
      std::vector<int> seen(static_cast<std::size_t>(size));
      co_await rt.parallel_for(
          {-3, size - 3},
          [&seen](std::int64_t at, int more) { seen.at(static_cast<std::size_t>(at + 3)) += more; },
          5);
      BOOST_TEST(std::ranges::count(seen, 5) == size);

      std::string expected;
      for (int at = 0; at < size; ++at) expected += std::to_string(at) + ",";
      const auto spell = [](std::int64_t at, const std::string& end) {
        return std::to_string(at) + end;
      };
      const std::string none;
      BOOST_TEST(co_await rt.parallel_reduce(anywhere, {0, size, 3}, none, std::plus<>{}, spell,
                                             ",") == expected);
    }
    BOOST_TEST(co_await rt.request<std::int64_t>(rt.system().spawn(summer), 1000) == 499'500);
  });
}

BOOST_AUTO_TEST_CASE(a_loop_reaches_every_rank_and_gives_the_same_bits_on_any) {
  std::set<double> sums;
  for (const int ranks : {1, 2, 5})
    simulate(job_of(ranks, ranks), [&](runtime& rt) -> task<> {
      dist<long> done{rt.world(), 0};
      const auto term = [](std::int64_t at, long& count) {
        ++count;
        return 1.0 / static_cast<double>(at);
      };
      if (rt.rank() == 0)
        sums.insert(
            co_await rt.parallel_reduce(anywhere, {1, 100'001, 7}, 0.0, std::plus<>{}, term, done));
      co_await rt.world().barrier();
      BOOST_TEST(*done > 0);
      BOOST_TEST(co_await rt.world().allreduce(*done, std::plus<>{}) == 100'000);
    });
  BOOST_TEST(sums.size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_loop_stops_at_an_exception_and_refuses_a_bad_range) {
  in_each_job([](runtime& rt) -> task<> {
    const auto fail = [](std::int64_t at) {
      if (at == 10) throw std::runtime_error{"ten"};
    };
    const index_range vast{0, std::int64_t{1} << 60, 4};
    check_error(co_await rt.parallel_for(anywhere, vast, fail).result(), errc::exception, "ten");
    check_error(co_await rt.parallel_for({5, 4}, fail).result(), errc::invalid_argument, "5 to 4");
    check_error(co_await rt.parallel_for({0, 4, -1}, fail).result(), errc::invalid_argument, "-1");

    const scope work{rt};
    const future<> loop = work.parallel_for(anywhere, vast, [](std::int64_t) {});
    co_await rt.sleep(10us);
    work.cancel();
    check_error(co_await loop.result(), errc::cancelled, "cancelled");
  });
}

BOOST_AUTO_TEST_CASE(a_loop_on_one_rank_groups_its_values_as_one_that_moves) {
  const auto spell = [](std::int64_t at) { return std::to_string(at); };
  const auto bracket = [](const std::string& left, const std::string& right) {
    return "(" + left + " " + right + ")";
  };
  for (const int workers : {1, 3, 4})
    simulate(job_of(1, workers), [&](runtime& rt) -> task<> {
      // Each task starts from it, which shows where they begin.
      const std::string none = "0";
      for (int trial = 0; trial < 60; ++trial) {
        const auto first = static_cast<std::int64_t>(rt.random() % 100) - 50;
        const index_range range{
            first, first + static_cast<std::int64_t>(rt.random() % (trial == 0 ? 1 : 200)),
            1 + static_cast<std::int64_t>(rt.random() % (trial % 2 == 0 ? 3 : 40))};
        const std::string local = co_await rt.parallel_reduce(range, none, bracket, spell);
        BOOST_TEST(local == co_await rt.parallel_reduce(anywhere, range, none, bracket, spell));
      }
    });
}

BOOST_AUTO_TEST_CASE(a_loop_on_one_rank_stops_at_an_exception_or_a_cancel) {
  in_each_job([](runtime& rt) -> task<> {
    const index_range vast{0, std::int64_t{1} << 60, 4};
    const auto fail = [](std::int64_t at) {
      if (at % 1024 == 10) throw std::runtime_error{"ten"};
    };
    check_error(co_await rt.parallel_for(vast, fail).result(), errc::exception, "ten");
    const auto refuse = [](int left, int) -> int {
      throw std::runtime_error{"no sum of " + std::to_string(left)};
    };
    const auto one = [](std::int64_t) { return 1; };
    check_error(co_await rt.parallel_reduce({0, 100}, 0, refuse, one).result(), errc::exception,
                "no sum");

    const scope work{rt};
    const auto cancel = [&work](std::int64_t at) {
      if (at % 1024 == 10) work.cancel();
    };
    check_error(co_await work.parallel_for(vast, cancel).result(), errc::cancelled, "cancelled");
    check_error(co_await work.join().result(), errc::cancelled, "cancelled");

    const scope failing{rt};
    static_cast<void>(failing.parallel_for(vast, fail));
    check_error(co_await failing.join().result(), errc::exception, "ten");
    check_error(co_await failing.parallel_for({0, 1}, fail).result(), errc::misuse, "has ended");
  });
}

BOOST_AUTO_TEST_CASE(a_scope_needs_no_join_once_its_loop_has_ended) {
  in_each_job([](runtime& rt) -> task<> {
    const auto loop = [](runtime& here) -> task<int> {
      const scope work{here};
      const auto one = [](std::int64_t) { return 1; };
      co_return co_await work.parallel_reduce({0, 2}, 0, ops::sum, one);
    };
    for (int round = 0; round < 20; ++round) BOOST_TEST(co_await rt.fork(loop) == 2);
  });
}

BOOST_AUTO_TEST_CASE(a_coroutine_has_destroyed_its_parameters_when_its_end_is_reported) {
  simulate(1, [](runtime& rt) -> task<> {
    struct watcher final : detail::receiver<void> {
      void complete(result<>&& /*outcome*/) noexcept override { was_alive = !given.expired(); }
      std::weak_ptr<int> given;
      bool was_alive = true;
    } heard;
    auto owned = std::make_shared<int>();
    heard.given = owned;
    // NOLINTNEXTLINE(performance-unnecessary-value-param)
    const auto keep = [](std::shared_ptr<int>) -> task<> { co_return; };
    detail::start_task<false, false>({&detail::task_pool::of(rt)}, detail::completion<void>{heard},
                                     keep, std::move(owned));
    co_await rt.quiesce();
    BOOST_TEST(!heard.was_alive);
  });
}

BOOST_AUTO_TEST_CASE(a_loop_waits_for_the_tasks_that_its_body_adds) {
  in_each_job([](runtime& rt) -> task<> {
    dist<int> added{rt.local_team(), 0};
    const auto add_one = [](auto& inner, std::int64_t, dist<int>& count) {
      inner.post([](int& own) { ++own; }, count);
    };
    co_await rt.parallel_for({0, 50}, add_one, added);
    BOOST_TEST(*added == 50);
    co_await rt.parallel_for({0, 50}, [](std::int64_t, int& count) { ++count; }, added);
    BOOST_TEST(*added == 100);
  });
}

/// Only in real time does a loop take several blocks at once, or find that it is short.
BOOST_AUTO_TEST_CASE(on_threads_a_loop_runs_each_index_once_and_always_gives_the_same_bits) {
  config settings;
  settings.workers = 3;
  runtime rt{settings};
  for (const std::int64_t size : {0, 1, 47, 48, 777, 1153, 5000, 100'003}) {
    const index_range range{-5, size - 5};
    const int repeats = size < 10'000 ? 200 : 10;
    std::vector<int> seen(static_cast<std::size_t>(size));
    const auto visit = [&seen](std::int64_t at) { ++seen.at(static_cast<std::size_t>(at + 5)); };
    const auto whole = [](std::int64_t at) { return at + 5; };
    const auto inexact = [](std::int64_t at) { return 1.0F / static_cast<float>(at + 6); };
    std::set<float> sums;
    std::set<float> sums_by_grain{
        rt.parallel_reduce(anywhere, {-5, size - 5, 9}, 0.0F, ops::sum, inexact).wait()};
    for (int round = 0; round < repeats; ++round) {
      rt.parallel_for(range, visit).wait();
      const double exact = rt.parallel_reduce(range, 0.0, std::plus<>{}, whole).wait();
      BOOST_TEST_REQUIRE(std::llround(exact) == size * (size - 1) / 2);
      sums.insert(rt.parallel_reduce(range, 0.0F, ops::sum, inexact).wait());
      sums_by_grain.insert(rt.parallel_reduce({-5, size - 5, 9}, 0.0F, ops::sum, inexact).wait());
    }
    BOOST_TEST(std::ranges::count(seen, repeats) == size);
    BOOST_TEST(sums.size() == 1U);
    BOOST_TEST(sums_by_grain.size() == 1U);
  }
}

BOOST_AUTO_TEST_CASE(a_chain_of_20000_overflows_no_stack) {
  for (const int ranks : {1, 3})
    simulate_first(job_of(ranks, 2), [](runtime& rt) -> task<> {
      BOOST_TEST(co_await rt.fork<chain>(anywhere, 20'000) == 20'000);
      for (const bool throws : {false, true}) {
        const scope work{rt};
        work.post<chain_of_scopes>(anywhere, 20'000, throws);
        const result<> ended = co_await work.join().result();
        BOOST_TEST(static_cast<bool>(ended) == !throws);
      }
      // And none when they are cancelled from the top, with a join or without.
      for (const bool joins : {true, false}) {
        const scope work{rt};
        work.post<chain_of_scopes>(anywhere, 1 << 30, false);
        while ((co_await statistics_of(rt)).tasks <
               (joins ? 100'000U : 130'000U) / static_cast<unsigned>(rt.size()))
          co_await rt.sleep(10us);
        work.cancel();
        if (!joins) co_return;
        check_error(co_await work.join().result(), errc::cancelled, "cancelled");
      }
    });
}

BOOST_AUTO_TEST_CASE(a_chain_that_the_job_leaves_behind_overflows_no_stack) {
  const result<int> ended = try_job({.ranks = 1}, [](runtime& rt) -> task<> {
    static_cast<void>(rt.fork(sleep_below, 200'000));
    future<> last = rt.sleep(1h);
    for (int link = 0; link < 200'000; ++link) last = rt.fork([] {}, last);
    co_await rt.quiesce();
    BOOST_TEST((co_await statistics_of(rt)).tasks == 200'001U);
  });
  check_error(ended, errc::timed_out, "2 task in sleep");
}

BOOST_AUTO_TEST_CASE(a_scope_that_fails_does_not_wait_for_inputs) {
  simulate(1, [](runtime& rt) -> task<> {
    promise<int> late;
    const scope work{rt};
    const future<> waiting = work.fork([](int) {}, late.get_future());
    work.post([] { throw std::runtime_error{"first"}; });
    co_await rt.sleep(1ms);
    work.post([](int) {}, late.get_future());
    check_error(co_await work.join().result(), errc::exception, "first");
    check_error(co_await waiting.result(), errc::exception, "first");
    late.set_value(1);
    co_await rt.quiesce();
  });
}

BOOST_AUTO_TEST_CASE(a_dist_that_is_gone_or_not_everywhere_is_named) {
  simulate(2, [](runtime& rt) -> task<> {
    const auto add = [](long& sum) { ++sum; };
    std::optional<dist<long>> gone{std::in_place, rt.world(), 0};
    const future<> late = rt.fork(add, *gone);
    gone.emplace(rt.world(), 0);
    check_error(co_await late.result(), errc::misuse, "already destroyed");

    dist<long> alone{co_await rt.world().split(rt.rank(), 0), 0};
    check_throws([&] { static_cast<void>(rt.fork(anywhere, add, alone)); }, errc::misuse,
                 "only some ranks");
    co_await rt.fork(add, alone);
    BOOST_TEST(*alone == 1);
  });
}

BOOST_AUTO_TEST_CASE(a_cancel_reaches_tasks_that_wait_for_a_dist) {
  simulate(2, [](runtime& rt) -> task<> {
    if (rt.rank() == 1) co_await rt.sleep(10ms);
    dist<long> started{rt.world(), 0};
    if (rt.rank() == 0) {
      const scope work{rt};
      for (int count = 0; count < 50; ++count)
        work.post(anywhere, [](long& sum) { ++sum; }, started);
      co_await rt.sleep(1ms);
      work.cancel();
      check_error(co_await work.join().result(), errc::cancelled, "cancelled");
      BOOST_TEST(*started < 50);
    }
    co_await rt.world().barrier();
    if (rt.rank() == 1) BOOST_TEST(*started == 0);
  });
}

BOOST_AUTO_TEST_CASE(a_task_too_large_to_lend_fails_and_the_rank_is_still_lent_others) {
  testing::cluster_options options = job_of(2, 1);
  options.settings.max_message = 128 << 10;
  simulate_first(options, [](runtime& rt) -> task<> {
    const std::string large(200 << 10, 'x');
    const future<> lent = rt.fork(anywhere, [](const std::string&) {}, large);
    co_await rt.fork([] {});
    check_error(co_await lent.result(), errc::too_large, "task to rank 1");
    co_await rt.parallel_for(anywhere, {0, 1000}, [](std::int64_t) {});
    BOOST_TEST((co_await statistics_of(rt)).tasks_lent > 0U);
  });
}

BOOST_AUTO_TEST_CASE(memory_follows_the_depth_and_not_the_total) {
  for (const int workers : {1, 4})
    simulate(job_of(1, workers), [workers](runtime& rt) -> task<> {
      constexpr int depth = 17;
      const tracked mark;
      tracked::most = 0;
      BOOST_TEST(co_await rt.fork(count_leaves, mark, depth) == 1 << depth);
      BOOST_TEST(tracked::most < 10 * depth * workers);
      tracked::most = 0;
      co_await rt.parallel_for({0, 1 << depth, 1}, [](std::int64_t, const tracked&) {}, mark);
      BOOST_TEST(tracked::most < 10 * depth * workers);
    });
}

BOOST_AUTO_TEST_CASE(a_lost_rank_fails_the_scope_that_lent_to_it_and_later_work_avoids_it) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    testing::cluster_options options = job_of(5, 1, seed);
    options.settings.on_failure = "continue";
    const int victim = 1 + static_cast<int>(seed % 4);
    options.mishaps = {death(victim, 200us)};
    simulate(options, [](runtime& rt) -> task<> {
      if (rt.rank() != 0) co_return;
      const auto linger = [](runtime& here) { return here.sleep(1s); };
      const scope work{rt};
      for (int count = 0; count < 20'000; ++count) work.post(anywhere, linger);
      check_error(co_await work.join().result(), errc::peer_lost, "lost rank");
      BOOST_TEST(co_await rt.fork<fibonacci>(anywhere, 12) == 144);
    });
  }
}

BOOST_AUTO_TEST_CASE(a_deadlock_names_the_tasks_that_were_lent) {
  const result<int> ended = try_job(job_of(2, 1), [](runtime& rt) -> task<> {
    const auto stuck = []() -> task<> {
      const promise<> never;
      co_await never.get_future();
    };
    const scope work{rt};
    for (int count = 0; count < 4 && rt.rank() == 0; ++count) work.post(anywhere, stuck);
    co_await work.join();
  });
  check_error(ended, errc::deadlock, "task to rank 1");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
