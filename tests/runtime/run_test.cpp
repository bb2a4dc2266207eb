// Calls to one function that follow each other share a record. Each must still act as a call of its
// own.

#include <numeric>
#include <optional>
#include <random>

#include "odeon/actors/detail/rank/actor_rank.hpp"
#include "support/simulated.hpp"

namespace odeon::test {
namespace {

using number_log = std::vector<int>;

void note(number_log& log, int number) {
  log.push_back(number);
}

void note_negated(number_log& log, int number) {
  log.push_back(-number);
}

int refuse_sevens(int number) {
  if (number % 7 == 0) throw std::runtime_error{"a multiple of seven"};
  return number;
}

void fan_out(runtime& rt, dist<std::uint64_t>& calls, int depth) {
  ++*calls;
  for (int branch = 0; depth > 0 && branch < 10; ++branch)
    static_cast<void>(rt.post<fan_out>(branch % rt.size(), calls, depth - 1));
}

constexpr int senders = 5;
constexpr int posts_of_a_sender = 20'000;

/// Posts the numbers that leave `sender` when divided by `senders`, and counts those that left.
task<> send_share(runtime& rt, dist<number_log>& log, int sender, int& sent) {
  for (int count = 0; count < posts_of_a_sender; ++count, ++sent)
    co_await rt.post<note>(1, log, count * senders + sender);
}

/// Rank 1 stops before any post comes, so all of rank 0's senders soon wait for room on one link.
/// Later it meets that `fate`. Gives how each sender ended, and what rank 1 took.
std::pair<std::vector<result<>>, number_log> send_to_a_stopped_rank(testing::mishap::kind fate) {
  testing::cluster_options job =
      surviving(2, {{testing::mishap::kind::pause, 1, 5ms}, {fate, 1, 100ms}});
  job.settings = small_limits(job.settings);
  std::vector<result<>> endings;
  number_log taken;
  simulate(job, [&](runtime& rt) -> task<> {
    dist<number_log> log{rt.world()};
    co_await rt.sleep(10ms);
    int sent = 0;
    std::vector<future<>> sending;
    for (int sender = 0; rt.rank() == 0 && sender < senders; ++sender)
      sending.push_back(start(send_share(rt, log, sender, sent)));
    co_await rt.sleep(50ms);
    BOOST_TEST(static_cast<std::size_t>(sent) * sizeof(int) < 2 * job.settings.soft_limit);
    for (const future<>& each : sending) endings.push_back(co_await each.result());
    co_await rt.quiesce();
    if (rt.rank() == 1) taken = *log;
  });
  BOOST_REQUIRE(std::ssize(endings) == senders);
  return {endings, taken};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(runs)

BOOST_AUTO_TEST_CASE(posts_keep_their_order_across_functions_dists_and_sizes) {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    simulate({.ranks = 3, .seed = seed}, [&](runtime& rt) -> task<> {
      std::array<std::array<number_log, 2>, 3> expected;
      std::array logs{dist<number_log>{rt.world()}, dist<number_log>{rt.world()}};
      std::mt19937 dice{static_cast<unsigned>(seed)};
      const std::string long_text(700, 'x');
      for (int number = 1; number < 20'000;) {
        const auto [to, which, way] = std::array{dice() % 3, dice() % 2, dice() % 3};
        const int target = static_cast<int>(to);
        for (auto left = 1 + dice() % (way == 2 ? 2 : 600); left > 0; --left, ++number) {
          expected[to][which].push_back(way == 1 ? -number : number);
          if (rt.rank() != 0) continue;
          const auto with_text = [](number_log& log, int value, const std::string&) {
            log.push_back(value);
          };
          if (way == 0) co_await rt.post<note>(target, logs[which], number);
          if (way == 1) co_await rt.post<note_negated>(target, logs[which], number);
          if (way == 2) co_await rt.post(target, with_text, logs[which], number, long_text);
        }
      }
      co_await rt.quiesce();
      const auto& own = expected[static_cast<std::size_t>(rt.rank())];
      BOOST_TEST((*logs[0] == own[0] && *logs[1] == own[1]));
    });
  }
}

BOOST_AUTO_TEST_CASE(an_exception_fails_only_its_own_call) {
  simulate_first({}, [](runtime& rt) -> task<> {
    std::vector<future<int>> answers;
    answers.reserve(3000);
    for (int number = 0; number < 3000; ++number)
      answers.push_back(rt.rpc<refuse_sevens>(1, number));
    for (int number = 0; const future<int>& each : answers) {
      const result<int> answer = co_await each.result();
      BOOST_REQUIRE((number % 7 == 0 ? !answer : answer && *answer == number));
      ++number;
    }
  });
}

BOOST_AUTO_TEST_CASE(each_answer_finds_its_own_call_however_that_completes) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    simulate({.ranks = 2, .seed = seed}, [&](runtime& rt) -> task<> {
      constexpr int calls = 6000;
      std::mt19937 dice{static_cast<unsigned>(seed)};
      number_log answers(calls, -1);
      const auto as_text = [](int number) { return std::to_string(number); };
      for (int number = 0; number < calls;) {
        const auto [to, way] = std::array{dice() % 2, dice() % 4};
        const int target = static_cast<int>(to);
        for (auto left = 1 + dice() % 300; left > 0 && number < calls; --left, ++number) {
          int& own = answers[static_cast<std::size_t>(number)];
          const auto keep = [&own](int answer) { own = answer; };
          const auto keep_text = [&own](const std::string& answer) { own = std::stoi(answer); };
          const auto keep_result = [&own](result<int> answer) { own = answer.value(); };
          const auto same = [](int given) { return given; };
          const options patient{.deadline = 1h};
          if (way == 0) static_cast<void>(rt.rpc(target, same, number).then(keep));
          if (way == 1) static_cast<void>(rt.rpc(target, same, number, patient).then(keep));
          if (way == 2) rt.rpc(target, same, number, on(rt.master(), keep_result));
          if (way == 3) static_cast<void>(rt.rpc(target, as_text, number).then(keep_text));
        }
      }
      co_await rt.quiesce();
      number_log expected(calls);
      std::iota(expected.begin(), expected.end(), 0);
      BOOST_TEST((answers == expected));
    });
  }
}

// Only calls that are close in time form a run, so this needs the simulation's clock.
BOOST_AUTO_TEST_CASE(calls_from_outside_any_callback_form_runs) {
  simulate_first({}, [](runtime& rt) -> task<> {
    constexpr int calls = 10'000;
    std::vector<future<int>> answers;
    answers.reserve(calls);
    {
      // As in a program that embeds the runtime, and holds the master itself.
      detail::context& thread = detail::this_context();
      const detail::callback_scope restoring{thread, nullptr};
      thread.called_back = false;
      for (int number = 0; number < calls; ++number)
        answers.push_back(rt.rpc(1, std::negate<int>{}, number));
    }
    for (int number = 0; const future<int>& each : answers) {
      const int answer = co_await each;
      BOOST_REQUIRE(answer == -number);
      ++number;
    }
    // A record for each call would take 20 bytes.
    BOOST_TEST(detail::actor_rank::of(rt.system()).net().to(1).credit().charged() / calls < 10U);
  });
}

BOOST_AUTO_TEST_CASE(each_call_of_a_run_fails_with_its_peer) {
  using testing::mishap;
  simulate(surviving(2, {{mishap::kind::pause, 1, 5ms}, {mishap::kind::kill, 1, 20ms}}),
           [](runtime& rt) -> task<> {
             co_await rt.sleep(10ms);
             std::vector<future<int>> answers;
             for (int call = 0; rt.rank() == 0 && call < 1000; ++call)
               answers.push_back(rt.rpc<refuse_sevens>(1, 1));
             for (const future<int>& each : answers)
               check_error(co_await each.result(), errc::peer_lost, "rpc");
           });
}

BOOST_AUTO_TEST_CASE(calls_after_one_that_destroys_their_dist_fail) {
  simulate(2, [](runtime& rt) -> task<> {
    dist<std::optional<dist<int>>> holder{rt.world()};
    holder->emplace(rt.world(), 0);
    const auto count = [](std::optional<dist<int>>& own, int& calls) {
      const int before = calls++;
      if (before == 49) own.reset();
      return before;
    };
    std::vector<future<int>> answers;
    for (int call = 0; rt.rank() == 0 && call < 100; ++call)
      answers.push_back(rt.rpc(1, count, holder, **holder));
    for (int call = 0; const future<int>& each : answers) {
      const result<int> answer = co_await each.result();
      if (call < 50) BOOST_TEST(answer.value() == call);
      if (call++ >= 50) check_error(answer, errc::misuse, "is already destroyed");
    }
    co_await rt.world().barrier();
  });
}

BOOST_AUTO_TEST_CASE(a_call_that_destroys_its_dist_keeps_the_value_until_it_ends) {
  using value = std::shared_ptr<int>;
  using holder = std::optional<dist<value>>;
  const auto destroy = [](holder& own, value& first, value& second, const auto&...) {
    const std::weak_ptr<int> watched = first;
    own.reset();
    return !watched.expired() && second == watched.lock();
  };
  simulate(1, [&](runtime& rt) -> task<> {
    dist<holder> outer{rt.world()};
    const auto call_with = [&](auto... more) -> task<> {
      const std::weak_ptr<int> watched = *outer->emplace(rt.world(), std::make_shared<int>());
      BOOST_TEST(co_await rt.rpc(0, destroy, outer, **outer, **outer, more...));
      co_await rt.quiesce();
      BOOST_TEST(watched.expired());
    };
    co_await call_with();
    co_await call_with(std::string{"this call is no run"});
  });
}

BOOST_AUTO_TEST_CASE(what_a_call_makes_ready_runs_before_the_next) {
  simulate(2, [](runtime& rt) -> task<> {
    dist<promise<>> gate{rt.world()};
    dist<int> calls{rt.world(), 0};
    const auto count = [](promise<>& own, int& so_far) {
      if (++so_far == 50) own.set_value();
    };
    for (int call = 0; rt.rank() == 0 && call < 100; ++call)
      co_await rt.post(1, count, gate, calls);
    if (rt.rank() == 1) {
      co_await gate->get_future();
      BOOST_TEST(*calls == 50);
    }
    co_await rt.quiesce();
    BOOST_TEST(*calls == 100 * rt.rank());
  });
}

BOOST_AUTO_TEST_CASE(no_call_passes_the_continuations_of_earlier_replies) {
  simulate(2, [](runtime& rt) -> task<> {
    dist<number_log> log{rt.world()};
    const auto call_back = [](runtime& there, dist<number_log>& whole) {
      static_cast<void>(there.post<note>(0, whole, -1));
    };
    const auto append = [&log](int number) { log->push_back(number); };
    for (int number = 0; rt.rank() == 0 && number < 500; ++number)
      static_cast<void>(rt.rpc<refuse_sevens>(1, 1).then(append));
    if (rt.rank() == 0) co_await rt.post(1, call_back, log);
    co_await rt.quiesce();
    if (rt.rank() == 0) BOOST_TEST((log->size() == 501 && log->back() == -1));
  });
}

BOOST_AUTO_TEST_CASE(calls_with_no_values_are_each_made_once) {
  simulate(2, [](runtime& rt) -> task<> {
    if (rt.rank() == 1) co_await rt.sleep(1ms);
    dist<int> late{rt.world(), 0};
    for (int call = 0; rt.rank() == 0 && call < 50'000; ++call)
      co_await rt.post(1, [](int& calls) { ++calls; }, late);
    co_await rt.quiesce();
    BOOST_TEST(*late == 50'000 * rt.rank());
  });
}

BOOST_AUTO_TEST_CASE(a_run_never_passes_max_message) {
  config settings;
  settings.max_message = 1024;
  simulate({.settings = settings}, [](runtime& rt) -> task<> {
    dist<number_log> log{rt.world()};
    for (int number = 0; number < 10'000; ++number)
      co_await rt.post<note>(1 - rt.rank(), log, number);
    co_await rt.quiesce();
    number_log expected(10'000);
    std::iota(expected.begin(), expected.end(), 0);
    BOOST_TEST((*log == expected));
  });
}

BOOST_AUTO_TEST_CASE(a_function_that_takes_a_whole_dist_posts_on_past_the_soft_limit) {
  config settings;
  settings.soft_limit = 16 << 10;
  for (const int ranks : {1, 2}) {
    simulate({.ranks = ranks, .settings = settings}, [](runtime& rt) -> task<> {
      dist<std::uint64_t> calls{rt.world(), 0};
      if (rt.rank() == 0) co_await rt.post<fan_out>(0, calls, 5);
      co_await rt.quiesce();
      BOOST_TEST(co_await rt.world().allreduce(*calls, std::plus<>{}) == 111'111U);
    });
  }
}

BOOST_AUTO_TEST_CASE(all_senders_that_await_room_on_one_link_go_on_in_order) {
  const auto [endings, taken] = send_to_a_stopped_rank(testing::mishap::kind::resume);
  for (const result<>& each : endings) BOOST_TEST(static_cast<bool>(each));
  std::array<int, senders> counts{};
  for (const int number : taken)
    BOOST_REQUIRE(number / senders == counts[static_cast<std::size_t>(number % senders)]++);
  BOOST_TEST(std::ranges::count(counts, posts_of_a_sender) == senders);
}

BOOST_AUTO_TEST_CASE(all_senders_that_await_room_on_one_link_hear_of_its_loss) {
  const std::vector<result<>> endings = send_to_a_stopped_rank(testing::mishap::kind::kill).first;
  for (const result<>& each : endings) check_error(each, errc::peer_lost, "post to rank 1");
}

BOOST_AUTO_TEST_CASE(each_post_fails_once_the_rank_is_lost_in_the_middle_of_a_run) {
  std::vector<result<>> outcomes;
  testing::cluster job{surviving(2)};
  job.start([&](runtime& rt) -> task<int> {
    if (rt.rank() == 1) co_return 0;
    for (int count = 0; count < 1000; ++count) co_await rt.post<refuse_sevens>(1, 1);
    // As the poller does on another thread, which a simulation lets in only between turns.
    detail::actor_rank::of(rt.system()).net().to(1).lose({errc::peer_lost, "lost rank 1"});
    for (int count = 0; count < 300; ++count)
      outcomes.push_back(co_await rt.post<refuse_sevens>(1, 1).result());
    co_return 0;
  });
  BOOST_REQUIRE(job.run_until([&] { return outcomes.size() == 300; }));
  for (const result<>& each : outcomes) check_error(each, errc::peer_lost, "post to rank 1");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
