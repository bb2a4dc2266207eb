#include "services/served.hpp"

namespace odeon::test {
namespace {

caf::behavior worker_at(caf::event_based_actor* self, const std::string& name) {
  return {[self, name](caf::get_atom) { return name + std::to_string(runtime_of(self).rank()); },
          [self](quit_atom) { self->quit(caf::sec::runtime_error); },
          [self](caf::close_atom) { self->quit(); },
          [](caf::delete_atom) { throw std::runtime_error{"out of order"}; },
          [self](const caf::actor& other) {
            self->request(other, caf::infinite, wait_atom::value, 30'000).await([](int) {});
          }};
}

class stubborn_worker : public caf::event_based_actor {
 public:
  using event_based_actor::event_based_actor;

  caf::behavior make_behavior() override {
    set_exit_handler([](const caf::exit_msg&) {});
    return {[](int) {}};
  }
};

/// Makes the child fail, and gives the time until its next life.
task<duration> break_child(runtime& rt, const supervisor& boss, const char* name) {
  const caf::actor before = boss.child(name);
  const time_point start = rt.now();
  co_await rt.post(before, quit_atom::value);
  while (boss.child(name) == before && rt.now() - start < 1min) co_await rt.sleep(1ms);
  co_return rt.now() - start;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(supervisors)

BOOST_AUTO_TEST_CASE(one_child_restarts_with_growing_pauses_up_to_the_limit) {
  for (const int rank : {0, 1})
    simulate_first({}, [rank](runtime& rt) -> task<> {
      supervisor boss{rt, {.max_restarts = 4, .first_pause = 100ms, .max_pause = 500ms}};
      co_await boss.spawn<worker_at>({.name = "a", .rank = rank}, "a");
      co_await boss.spawn<worker_at>({.name = "b"}, "b");
      const caf::actor other = boss.child("b");
      for (const duration pause : {100ms, 200ms, 400ms, 500ms}) {
        const duration taken = co_await break_child(rt, boss, "a");
        BOOST_TEST((taken >= pause && taken < pause + 5ms));
        BOOST_TEST(co_await rt.request<std::string>(boss.child("a"), caf::get_atom_v) ==
                   "a" + std::to_string(rank));
      }
      BOOST_TEST((boss.child("b") == other));
      co_await rt.post(boss.child("a"), quit_atom::value);
      check_error(co_await boss.ended().result(), errc::actor_error,
                  "gave up after 4 restarts: the child \"a\"");
      BOOST_TEST(!co_await rt.request(other, caf::get_atom_v).result());
      check_error(co_await boss.spawn<worker_at>({.name = "c"}, "c").result(), errc::shutdown,
                  "ended");
    });
}

BOOST_AUTO_TEST_CASE(giving_up_fails_the_job_unless_the_program_asks_how_it_ended) {
  for (const bool asks : {false, true}) {
    const result<int> ended = try_job({}, [asks](runtime& rt) -> task<> {
      if (rt.rank() != 1) co_return;
      supervisor boss{rt, {.max_restarts = 0}};
      co_await boss.spawn<worker_at>({.name = "a"}, "a");
      co_await rt.post(boss.child("a"), quit_atom::value);
      co_await rt.sleep(1s);
      if (asks) check_error(co_await boss.ended().result(), errc::actor_error, "gave up");
    });
    BOOST_TEST(static_cast<bool>(ended) == asks);
    if (!asks) check_error(ended, errc::actor_error, "rank 1: the supervisor gave up after 0");
  }
}

BOOST_AUTO_TEST_CASE(only_the_latest_children_that_ended_are_remembered) {
  simulate(1, [](runtime& rt) -> task<> {
    supervisor boss{rt};
    for (int number = 0; number <= 1024; ++number) {
      const std::string name = std::to_string(number);
      co_await boss.spawn<worker_at>({.name = name}, "a");
      co_await rt.post(boss.child(name), caf::close_atom_v);
      co_await rt.quiesce();
    }
    check_throws([&] { static_cast<void>(boss.child("0")); }, errc::not_found, "no child");
    BOOST_TEST(static_cast<bool>(boss.child("1")));
    co_await boss.spawn<worker_at>({.name = "0"}, "a");
  });
}

BOOST_AUTO_TEST_CASE(a_spawn_on_a_rank_that_dies_fails_under_its_own_name) {
  simulate_first(surviving(2, {death(1, 1ms)}), [](runtime& rt) -> task<> {
    supervisor boss{rt};
    co_await rt.sleep(999us);
    check_error(co_await boss.spawn<worker_at>({.name = "a", .rank = 1}, "a").result(),
                errc::peer_lost, "spawn to rank 1: lost rank 1");
  });
}

BOOST_AUTO_TEST_CASE(restarts_are_forgotten_after_the_period) {
  simulate(1, [](runtime& rt) -> task<> {
    supervisor boss{rt, {.max_restarts = 1, .period = 1s}};
    co_await boss.spawn<worker_at>({.name = "a"}, "a");
    for (int round = 0; round < 5; ++round) {
      BOOST_TEST((co_await break_child(rt, boss, "a") < 15ms));
      co_await rt.sleep(1s);
    }
  });
}

BOOST_AUTO_TEST_CASE(its_calls_complete_as_any_operation_does) {
  simulate(1, [](runtime& rt) -> task<> {
    supervisor boss{rt};
    promise<> started;
    boss.spawn<worker_at>({.name = "a"}, "a", started);
    boss.spawn<worker_at>({.name = "b"}, "b", started);
    co_await started.finalize();
    check_error(co_await boss.spawn<worker_at>({.name = "", .publish = true}, "c").result(),
                errc::invalid_argument, "name");
    const options briefly{.deadline = 1s};
    check_error(co_await boss.ended(briefly).result(), errc::timed_out, "ended");
    BOOST_TEST(co_await rt.request<std::string>(boss.child("b"), caf::get_atom_v) == "b0");

    bool has_stopped = false;
    boss.stop(on(rt.master(), [&](const result<>& outcome) { has_stopped = bool{outcome}; }));
    co_await boss.ended();
    co_await rt.quiesce();
    BOOST_TEST(has_stopped);
  });
}

BOOST_AUTO_TEST_CASE(a_deadline_on_serving_ends_only_the_wait) {
  simulate(2, [](runtime& rt) -> task<> {
    promise<> listening;
    rt.listen("host:1", listening);
    co_await listening.finalize();
    const options briefly{.deadline = 1s};
    check_error(co_await rt.serve(briefly).result(), errc::timed_out, "serve");
    co_await rt.world().barrier();
    rt.stop_serving();
  });
}

BOOST_AUTO_TEST_CASE(all_children_restart_together) {
  for (std::uint64_t seed = 0; seed < 20; ++seed)
    simulate_first({.ranks = 3, .seed = seed}, [](runtime& rt) -> task<> {
      supervisor boss{
          rt, {.restarts = supervisor_options::restart::all, .max_restarts = 1, .grace = 1s}};
      co_await boss.spawn<stubborn_worker>({.name = "first", .rank = 1});
      co_await boss.spawn<worker_at>({.name = "a", .rank = 2}, "a");
      co_await boss.spawn<worker_at>({.name = "b"}, "b");
      const caf::actor first = boss.child("first");
      const caf::actor second = boss.child("a");
      // Two that fail at once are one restart.
      co_await rt.post(second, quit_atom::value);
      const duration taken = co_await break_child(rt, boss, "b");
      BOOST_TEST((taken > 1s && taken < 1100ms));
      BOOST_TEST((boss.child("first") != first && boss.child("a") != second));
      BOOST_TEST(!co_await rt.request(first, 1).result());
      co_await rt.request(boss.child("first"), 1);
      co_await boss.stop();
      co_await boss.ended();
      BOOST_TEST(!co_await rt.request(boss.child("first"), 1).result());
    });
}

BOOST_AUTO_TEST_CASE(a_child_that_cannot_be_killed_is_left_behind) {
  simulate(1, [](runtime& rt) -> task<> {
    const caf::actor late = rt.system().spawn(clerk);
    supervisor boss{rt, {.restarts = supervisor_options::restart::all}};
    co_await boss.spawn<worker_at>({.name = "a"}, "a");
    co_await boss.spawn<worker_at>({.name = "b"}, "b");
    co_await rt.request(boss.child("b"), late);
    const duration taken = co_await break_child(rt, boss, "a");
    BOOST_TEST((taken > 10s && taken < 12s));
    // The end of its earlier life changes nothing.
    const caf::actor second = boss.child("b");
    co_await rt.sleep(1min);
    BOOST_TEST((boss.child("b") == second));
    co_await rt.request(second, caf::get_atom_v);
  });
}

BOOST_AUTO_TEST_CASE(a_child_that_throws_after_its_destruction_fails_the_job) {
  for (const int rank : {0, 1}) {
    const result<int> ended = try_job({}, [rank](runtime& rt) -> task<> {
      if (rt.rank() != 0) co_return;
      std::optional<supervisor> boss{std::in_place, rt};
      co_await boss->spawn<worker_at>({.name = "a", .rank = rank}, "a");
      const caf::actor orphan = boss->child("a");
      boss.reset();
      co_await rt.sleep(1ms);
      co_await rt.post(orphan, caf::delete_atom_v);
    });
    check_error(ended, errc::exception, "out of order");
  }
}

BOOST_AUTO_TEST_CASE(its_destruction_ends_a_wait_for_it) {
  simulate(1, [](runtime& rt) -> task<> {
    std::optional<supervisor> boss{std::in_place, rt};
    const future<> ended = boss->ended();
    boss.reset();
    check_error(co_await ended.result(), errc::shutdown, "destroyed");
  });
}

BOOST_AUTO_TEST_CASE(a_child_that_ends_normally_stays_ended) {
  simulate(1, [](runtime& rt) -> task<> {
    supervisor boss{rt};
    co_await boss.spawn<worker_at>({.name = "a"}, "a");
    const caf::actor before = boss.child("a");
    co_await rt.post(before, caf::close_atom_v);
    co_await rt.sleep(1min);
    BOOST_TEST((boss.child("a") == before));
    check_error(co_await boss.spawn<worker_at>({.name = "a"}, "a").result(), errc::already_exists,
                "\"a\"");
    check_error(co_await boss.spawn<worker_at>({.name = "b", .rank = 9}, "b").result(),
                errc::invalid_argument, "no rank 9");
    check_throws([&] { static_cast<void>(boss.child("b")); }, errc::not_found, "no child \"b\"");
    check_throws([&] { supervisor{rt, {.max_restarts = -1}}; }, errc::invalid_argument, "negative");
  });
}

BOOST_AUTO_TEST_CASE(children_move_off_a_lost_rank_and_their_names_follow) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    std::optional<supervisor> boss;
    served job{surviving(4, {}, seed), [&](runtime& rt) -> task<> {
                 if (rt.rank() != 1) co_return;
                 boss.emplace(rt, supervisor_options{.max_restarts = 1});
                 for (const char* name : {"a", "b", "c"})
                   co_await boss->spawn<worker_at>({.name = name, .rank = 3, .publish = true},
                                                   std::string_view{name});
               }};
    const auto check_places = [&](const std::multiset<char>& wanted) {
      job->run_for(1s);
      job.run_client([&](runtime& rt) -> task<> {
        const server other = co_await rt.connect(service_address);
        std::multiset<char> places;
        for (const char* name : {"a", "b", "c"})
          places.insert(
              (co_await rt.request<std::string>(co_await other.lookup(name), caf::get_atom_v))
                  .back());
        BOOST_TEST((places == wanted));
      });
    };
    check_places({'3', '3', '3'});
    job->kill(3);
    check_places({'0', '1', '2'});
    // A failure of its own, and then the loss of the rank that listens.
    job.run_client([](runtime& rt) -> task<> {
      const server other = co_await rt.connect(service_address);
      co_await rt.post(co_await other.lookup("b"), quit_atom::value);
    });
    check_places({'0', '1', '2'});
    job->kill(0);
    check_places({'1', '1', '2'});
    job->at(1).master().post([&] { boss.reset(); });
    job->run_for(1ms);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
