#include "support/simulated.hpp"

namespace odeon::test {
namespace {

struct node_state {
  std::vector<caf::actor> everyone;
  long visits = 0;
};

/// Each visit leads to two more, at random places, until the depth is used up.
caf::behavior spreader(caf::stateful_actor<node_state>* self) {
  return {[self](std::vector<caf::actor>& everyone) { self->state.everyone = everyone; },
          [self](int depth) {
            ++self->state.visits;
            runtime& rt = runtime_of(self);
            const auto& everyone = self->state.everyone;
            if (depth == 0) return;
            self->send(everyone[rt.random() % everyone.size()], depth - 1);
            static_cast<void>(rt.post(
                static_cast<int>(rt.random() % everyone.size()),
                [](const caf::actor& next, int left) { caf::anon_send(next, left); },
                everyone[rt.random() % everyone.size()], depth - 1));
          },
          [self](caf::get_atom) { return std::exchange(self->state.visits, 0); }};
}

task<> spread(runtime& rt, std::vector<std::uint64_t>* trace) {
  const caf::actor own = rt.system().spawn(spreader);
  const std::vector<caf::actor> mine{own};
  const auto everyone = co_await rt.world().allreduce(mine, [](auto left, const auto& right) {
    left.insert(left.end(), right.begin(), right.end());
    return left;
  });
  co_await rt.request(own, everyone);
  for (int round = 0; round < 2; ++round) {
    co_await rt.world().barrier();
    if (rt.rank() == 0) co_await rt.post(own, 7);
    co_await rt.quiesce();
    const long visits = co_await rt.request<long>(own, caf::get_atom_v);
    BOOST_TEST(co_await rt.world().allreduce(visits, std::plus<>{}) == 255);
    if (trace != nullptr)
      trace->insert(trace->end(),
                    {static_cast<std::uint64_t>(visits),
                     static_cast<std::uint64_t>(rt.now().time_since_epoch().count())});
  }
}

void hop(runtime& rt, int left) {
  if (left == 0) throw std::runtime_error{"the chain has reached its end"};
  static_cast<void>(rt.post<hop>((rt.rank() + 1) % rt.size(), left - 1));
}

caf::behavior adder(caf::event_based_actor*, int k) {
  return {[k](int x) { return x + k; }};
}

/// clang 19 expands a pack of these only if they depend on the index.
template <std::size_t Index>
using long_atom = caf::atom_constant<caf::atom(Index % 2 == 0 ? "0123456789" : "9876543210")>;

/// A handle whose interface takes more than ten bytes for each index.
template <std::size_t... Index>
auto as_wordy_handle(const caf::actor& actor, std::index_sequence<Index...>) {
  return caf::actor_cast<caf::typed_actor<caf::reacts_to<long_atom<Index>...>>>(actor);
}

}  // namespace

BOOST_AUTO_TEST_SUITE(quiescence)

BOOST_AUTO_TEST_CASE(it_waits_for_every_consequence) {
  for (std::uint64_t seed = 0; seed < 60; ++seed) {
    config settings;
    settings.workers = 1 + static_cast<int>(seed % 2);
    simulate({.ranks = 1 + static_cast<int>(seed % 7), .seed = seed, .settings = settings},
             [](runtime& rt) { return spread(rt, nullptr); });
  }
}

BOOST_AUTO_TEST_CASE(it_ignores_timers_and_skipped_messages) {
  simulate(2, [](runtime& rt) -> task<> {
    const auto picky = [](runtime& there) {
      return there.system().spawn([](caf::event_based_actor* self) -> caf::behavior {
        self->set_default_handler(caf::skip);
        self->delayed_send(self, 1h, 1);
        return {[](int) {}};
      });
    };
    const caf::actor other = co_await rt.rpc(1 - rt.rank(), picky);
    co_await rt.post(other, "skipped");
    const time_point before = rt.now();
    co_await when_all(rt.quiesce(), rt.quiesce());
    BOOST_TEST((rt.now() - before < 1ms));
    caf::anon_send_exit(other, caf::exit_reason::user_shutdown);
  });
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(deadlocks)

BOOST_AUTO_TEST_CASE(each_ranks_wait_is_named) {
  const result<int> ended = try_job({.ranks = 5}, [](runtime& rt) -> task<> {
    const promise<> never;
    if (rt.rank() == 0) co_await rt.world().barrier();
    if (rt.rank() == 1) co_await never.get_future();
    if (rt.rank() == 2) co_await rt.quiesce();
    if (rt.rank() == 3) {
      dist<int> only_here{rt.world()};
      co_await rt.rpc(4, [](int&) {}, only_here);
    }
  });
  for (const char* line : {"rank 0 waits for rank 1 in barrier", "rank 1 waits for a promise",
                           "rank 2 waits for quiesce", "rank 3 waits for 1 rpc to rank 4",
                           "rank 4 has returned 0 from its app, and waits for",
                           "a dist that a call from rank 3 names"})
    check_error(ended, errc::deadlock, line);
}

BOOST_AUTO_TEST_CASE(a_request_that_is_never_answered_is_named) {
  check_error(try_job({.ranks = 1},
                      [](runtime& rt) -> task<> { co_await rt.request(rt.master().actor(), 1); }),
              errc::deadlock, "1 request to an actor on rank 0");
}

BOOST_AUTO_TEST_CASE(a_persona_that_nobody_holds_is_named) {
  check_error(try_job({.ranks = 1},
                      [](runtime& rt) -> task<> {
                        const persona forgotten{rt, "forgotten"};
                        co_await rt.request(forgotten.actor(), 1);
                      }),
              errc::deadlock, "a thread to hold the persona 'forgotten'");
}

BOOST_AUTO_TEST_CASE(holding_the_scheduler_does_not_stop_the_rank) {
  simulate(2, [](runtime& rt) -> task<> {
    const persona_scope held{rt.scheduler()};
    BOOST_TEST(co_await rt.rpc(1 - rt.rank(), [] { return 5; }) == 5);
  });
}

BOOST_AUTO_TEST_CASE(credit_that_is_too_little_for_a_frame_still_returns) {
  simulate({.settings = small_limits()}, [](runtime& rt) -> task<> {
    if (rt.rank() == 1) {
      co_await rt.sleep(1h);
      co_return rt.master().become({[](const std::string&) {}});
    }
    const time_point start = rt.now();
    const std::string kept(55'000, 'x');
    const std::string taken(12'000, 'x');
    // A persona with no behavior keeps its messages, and so their credit.
    const caf::actor keeper =
        co_await rt.rpc(1, [](runtime& there) { return there.master().actor(); });
    co_await rt.post(keeper, kept);
    co_await rt.post(1, [](const std::string&) {}, taken);
    BOOST_TEST((rt.now() - start < 100ms));
  });
}

BOOST_AUTO_TEST_CASE(a_pending_timer_anywhere_is_no_deadlock) {
  simulate(3, [](runtime& rt) -> task<> {
    for (int sleeper = 0; sleeper < 3; ++sleeper) {
      if (rt.rank() == sleeper) co_await rt.sleep(10min);
      co_await rt.world().barrier();
    }
    BOOST_TEST((rt.now() - time_point{1h} >= 30min));
  });
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(endings)

BOOST_AUTO_TEST_CASE(a_status_or_an_exception_is_the_jobs) {
  testing::cluster job{{.ranks = 3}};
  BOOST_TEST(job.run([](runtime& rt) -> task<int> { co_return rt.rank() == 2 ? 7 : 0; }).value() ==
             7);
  check_error(job.run([](runtime& rt) -> task<int> {
    if (rt.rank() == 1) throw std::runtime_error{"broken"};
    co_await rt.world().barrier();
    co_return 0;
  }),
              errc::exception, "rank 1: broken");
}

BOOST_AUTO_TEST_CASE(what_was_sent_last_still_runs_and_so_do_its_consequences) {
  check_error(try_job({.ranks = 5},
                      [](runtime& rt) -> task<> {
                        if (rt.rank() == 0) co_await rt.post<hop>(1, 40);
                      }),
              errc::exception, "the chain has reached its end");
}

BOOST_AUTO_TEST_CASE(a_task_that_survives_errors_does_not_keep_a_failed_job_from_closing) {
  int failures = 0;
  const auto heartbeat = [&](runtime& rt) -> task<> {
    for (;;)
      if (!co_await rt.sleep(1s).result()) ++failures;
  };
  check_error(
      try_job({.ranks = 1},
              [&](runtime& rt) -> task<> { co_return static_cast<void>(start(heartbeat(rt))); }),
      errc::timed_out, "1 task in sleep");
  BOOST_TEST(failures > 0);
}

BOOST_AUTO_TEST_CASE(a_publication_that_cannot_reach_the_other_ranks_fails_the_job) {
  config settings;
  settings.max_message = 1024;
  const auto publish = [](runtime& rt) -> task<> {
    const caf::actor named = rt.system().spawn(adder, 1);
    if (rt.rank() == 0) rt.publish("wordy", as_wordy_handle(named, std::make_index_sequence<90>{}));
    co_return;
  };
  simulate(2, publish);
  check_error(try_job({.settings = settings}, publish), errc::too_large, "publish to rank 1");
}

BOOST_AUTO_TEST_CASE(a_task_of_the_scheduler_may_use_the_master_as_the_end_destroys_it) {
  std::string last_words;
  const auto wait_for_ever = [&](runtime& rt) -> task<> {
    const std::shared_ptr<void> local{nullptr, [&](void*) {
                                        rt.master().post([] {});
                                        last_words = rt.master().name();
                                      }};
    const promise<> never;
    co_await never.get_future();
  };
  simulate(1, [&](runtime& rt) -> task<> {
    co_await rt.scheduler().call([&] { static_cast<void>(start(wait_for_ever(rt))); });
    BOOST_TEST(last_words.empty());
  });
  BOOST_TEST(last_words == "master");
}

BOOST_AUTO_TEST_CASE(what_is_pending_at_the_end_fails_once) {
  std::vector<result<>> outcomes;
  simulate_first({}, [&](runtime& rt) -> task<> {
    const auto note = [&](result<> outcome) { outcomes.push_back(outcome); };
    const auto never_answers = [](runtime& there) { return there.sleep(duration::max()); };
    rt.rpc(1, never_answers, on(rt.master(), note));
    rt.request(rt.master().actor(), 1, on(rt.master(), note));
    co_return;
  });
  BOOST_REQUIRE(outcomes.size() == 2U);
  check_error(outcomes[0], errc::shutdown, "rpc to rank 1: the runtime closed first");
  check_error(outcomes[1], errc::shutdown, "request to rank 0: ");
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(simulation)

BOOST_AUTO_TEST_CASE(the_first_program_runs_as_many_runtimes_in_one_thread) {
  for (const int ranks : {1, 2, 3, 8, 100}) {
    simulate(ranks, [](runtime& rt) -> task<> {
      const int next = (rt.rank() + 1) % rt.size();
      const caf::actor a = co_await rt.spawn_on<adder>(next, 40);
      const int x = co_await rt.request<int>(a, 2);
      const int y = co_await rt.rpc(next, [](int v) { return v + 1; }, x);
      dist<long> sum{rt.world(), 0};
      co_await rt.post(next, [](long& s, int v) { s += v; }, sum, y);
      co_await rt.quiesce();
      BOOST_TEST(co_await rt.world().allreduce(*sum, std::plus<>{}) == 43L * rt.size());
    });
  }
}

BOOST_AUTO_TEST_CASE(a_seed_decides_the_run) {
  const auto trace_of = [](std::uint64_t seed) {
    std::vector<std::uint64_t> trace;
    simulate({.ranks = 5, .seed = seed}, [&](runtime& rt) { return spread(rt, &trace); });
    return trace;
  };
  BOOST_TEST(trace_of(1) == trace_of(1));
  BOOST_TEST(trace_of(1) != trace_of(2));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
