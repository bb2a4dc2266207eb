// Which actor runs next, on which worker, and when a request's time is up.

#include "odeon/qos/detail/engine/recorder.hpp"
#include "scheduler/run_queue.hpp"
#include "scheduler/scheduler.hpp"
#include "scheduler/sharing_policy.hpp"
#include "support/simulated.hpp"

namespace odeon::test {
namespace {

/// Reviews a rank that handles that many messages a second when spread and when gathered, for
/// two seconds. Gives the share of the time for which it was gathered.
class reviewed_rank {
 public:
  double gathered_share(double spread_rate, double gathered_rate) {
    constexpr int steps = 20'000;
    int gathered = 0;
    for (int step = 0; step < steps; ++step) {
      const bool is_gathered = policy_.gatherer() != detail::sharing_policy::spread;
      gathered += is_gathered ? 1 : 0;
      now_ += 100us;
      messages_ += static_cast<std::uint64_t>((is_gathered ? gathered_rate : spread_rate) * 1e-4);
      if (policy_.is_due(now_)) policy_.review(now_, messages_, 1);
    }
    return static_cast<double>(gathered) / steps;
  }

 private:
  detail::sharing_policy policy_;
  time_point now_{1h};
  std::uint64_t messages_ = 0;
};

caf::behavior answers_even_numbers(caf::event_based_actor* self) {
  const auto kept = std::make_shared<std::vector<caf::response_promise>>();
  return {[self, kept](int number) {
    caf::response_promise answer = self->make_response_promise();
    number % 2 == 0 ? answer.deliver(number) : kept->push_back(answer);
    return answer;
  }};
}

/// A rank with one worker, which a test drives by hand. The simulation would take its jobs in any
/// order, and never lets it sleep.
struct idle_rank {
  idle_rank() {
    job.start([](runtime& rt) -> task<int> {
      co_await rt.sleep(1s);
      co_return 0;
    });
    job.run_for(1ms);
  }

  [[nodiscard]] caf::actor_system& system() const { return job.at(0).system(); }
  [[nodiscard]] detail::scheduler& pool() const { return detail::actor_rank::of(system()).pool(); }

  testing::cluster job{{.ranks = 1}};
};

struct sleep_counter final : detail::recorder {
  void note(const detail::happening& done) noexcept override {
    sleeps += done.what == detail::activity::sleep ? 1 : 0;
  }

  int sleeps = 0;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(scheduling)

BOOST_AUTO_TEST_CASE(actors_are_gathered_only_while_that_is_faster) {
  reviewed_rank rank;
  BOOST_TEST(rank.gathered_share(2e6, 6e6) > 0.94);
  BOOST_TEST(rank.gathered_share(9e6, 6e6) < 0.4);
  BOOST_TEST(rank.gathered_share(9e6, 6e6) < 0.03);
  BOOST_TEST(rank.gathered_share(2e6, 6e6) > 0.6);
  // The gatherer is stuck in one handler, and then the messages are long.
  BOOST_TEST(rank.gathered_share(2e4, 0) < 0.01);
  BOOST_TEST(rank.gathered_share(2e4, 1e4) == 0);
}

BOOST_AUTO_TEST_CASE(the_youngest_child_starts_first_and_no_job_waits_for_ever) {
  std::array<int, 4> places{};
  const auto job = [&](std::size_t index) {
    return reinterpret_cast<caf::resumable*>(&places[index]);
  };
  detail::run_queue queue;
  queue.push_child(job(0));
  queue.push_child(job(1));
  BOOST_TEST(queue.pop() == job(1));
  queue.push(job(2));
  std::vector<caf::resumable*> taken;
  for (int turn = 0; turn < 5000; ++turn) {
    queue.push_child(job(3));
    taken.push_back(queue.pop());
  }
  BOOST_TEST(std::ranges::count(taken, job(0)) == 1);
  BOOST_TEST((taken[0] == job(2) || taken[1] == job(2)));
}

BOOST_FIXTURE_TEST_CASE(the_queue_waits_for_one_streak_of_an_actor_that_lags, idle_rank) {
  constexpr int backlog = 20'000;
  int handled = 0;
  const caf::actor lagging =
      system().spawn([&]() -> caf::behavior { return {[&](int) { ++handled; }}; });
  for (int count = 0; count < backlog; ++count) caf::anon_send(lagging, count);
  detail::worker& only = *pool().workers().front();
  // Its first turns would seem long, because the worker has not read the clock for a while.
  for (int turn = 0; turn < 8; ++turn) only.run_one();
  const int before = handled;
  std::vector<int> seen;
  for (int other = 0; other < 10; ++other) system().spawn([&] { seen.push_back(handled); });
  while (only.run_one()) continue;
  BOOST_REQUIRE(seen.size() == 10U);
  BOOST_TEST((seen.front() > before && seen.front() < backlog));
  BOOST_TEST(seen.back() == seen.front());
  BOOST_TEST(handled == backlog);
}

BOOST_FIXTURE_TEST_CASE(a_worker_that_finds_work_at_its_last_look_is_not_traced_as_asleep,
                        idle_rank) {
  sleep_counter trace;
  pool().recording = &trace;
  pool().sleepers().start_searching();
  for (int attempt = 0; attempt < 100; ++attempt)
    pool().sleep(0, detail::watch_duty::never, [] { return true; });
  BOOST_TEST(trace.sleeps == 0);
  // It finds none, and is woken before it blocks.
  pool().sleep(0, detail::watch_duty::never, [&] {
    pool().sleepers().wake(0);
    return false;
  });
  BOOST_TEST(trace.sleeps == 1);
  pool().sleepers().stop_searching();
  pool().recording = nullptr;
}

BOOST_FIXTURE_TEST_CASE(a_request_timeout_keeps_no_actor_alive_once_the_clock_has_closed,
                        idle_rank) {
  const caf::actor asker = system().spawn(answers_even_numbers);
  auto* const self = caf::actor_cast<caf::abstract_actor*>(asker);
  const std::size_t references = self->ctrl()->strong_refs.load();
  detail::actor_clock& clock = pool().actors().timeouts();
  clock.set_request_timeout(job.now() + 1min, self, caf::make_message_id(1).response_id());
  BOOST_TEST(self->ctrl()->strong_refs.load() == references + 1);
  clock.cancel_all();
  clock.set_request_timeout(job.now() + 1min, self, caf::make_message_id(2).response_id());
  BOOST_TEST(self->ctrl()->strong_refs.load() == references);
}

BOOST_AUTO_TEST_CASE(each_unanswered_request_times_out_when_it_is_due) {
  for (const duration timeout : {duration{300us}, duration{6500us}, duration{1s}}) {
    int answered = 0;
    int on_time = 0;
    simulate(1, [&](runtime& rt) -> task<> {
      const caf::actor server = rt.system().spawn(answers_even_numbers);
      // In three bursts, each of more than the table of young timeouts holds.
      for (int burst = 0; burst < 3; ++burst) {
        rt.system().spawn([&, server, due = rt.now() + timeout](caf::event_based_actor* self) {
          for (int number = 0; number < 1500; ++number)
            self->request(server, std::chrono::duration_cast<std::chrono::microseconds>(timeout),
                          number)
                .then([&](int) { ++answered; },
                      [&, due](const caf::error& cause) {
                        const bool is_due = rt.now() >= due && rt.now() < due + 100us;
                        on_time += cause == caf::sec::request_timeout && is_due ? 1 : 0;
                      });
        });
        co_await rt.sleep(700us);
      }
      co_await rt.sleep(timeout + 1ms);
      caf::anon_send_exit(server, caf::exit_reason::user_shutdown);
    });
    BOOST_TEST(answered == 2250);
    BOOST_TEST(on_time == 2250);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
