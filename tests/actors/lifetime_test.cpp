#include "support/simulated.hpp"

namespace odeon::test {
namespace {

caf::behavior mortal(caf::event_based_actor* self) {
  return {[](int value) { return value; },
          [self](caf::link_atom, const caf::actor& other) { self->link_to(other); },
          [self](caf::unlink_atom, const caf::actor& other) { self->unlink_from(other); },
          [self](caf::close_atom, const caf::actor& heir, int words) {
            for (int word = 0; word < words; ++word) self->send(heir, word);
            self->quit(caf::make_error(caf::sec::runtime_error, "farewell"));
          }};
}

/// Notes what happens to others, and survives it.
struct witness {
  explicit witness(runtime& rt) {
    handle = rt.system().spawn([this](caf::event_based_actor* self) -> caf::behavior {
      self->set_down_handler(
          [this](caf::down_msg& down) { note("down", down.source, down.reason); });
      self->set_exit_handler([this, self](caf::exit_msg& exit) {
        if (exit.reason == caf::exit_reason::user_shutdown) return self->quit();
        note("exit", exit.source, exit.reason);
      });
      return {[this](int word) { log += std::to_string(word); },
              [self](caf::monitor_atom, const caf::actor& other) { self->monitor(other); },
              [self](caf::demonitor_atom, const caf::actor& other) { self->demonitor(other); },
              [self](caf::link_atom, const caf::actor& other) { self->link_to(other); }};
    });
  }

  void note(const char* event, const caf::actor_addr& who, const caf::error& why) {
    log += event;
    source = who;
    reason = why;
  }

  caf::actor handle;
  std::string log;
  caf::actor_addr source;
  caf::error reason;
};

future<std::size_t> actors_on(runtime& rt, int rank) {
  return rt.rpc(rank, [](runtime& there) { return there.system().registry().running(); });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(lifetimes)

BOOST_AUTO_TEST_CASE(a_down_follows_the_last_message) {
  simulate_first({}, [](runtime& rt) -> task<> {
    witness watcher{rt};
    caf::actor remote = co_await rt.spawn_on<mortal>(1);
    const caf::actor_addr address = remote.address();
    co_await rt.request(watcher.handle, caf::monitor_atom_v, remote);
    caf::delayed_anon_send(remote, 5s, caf::close_atom_v, watcher.handle, 3);
    remote = nullptr;
    co_await rt.sleep(6s);
    BOOST_TEST(watcher.log == "012down");
    BOOST_TEST((watcher.source == address && watcher.reason == caf::sec::runtime_error));
    BOOST_TEST(watcher.reason.context().get_as<std::string>(0) == "farewell");
  });
}

BOOST_AUTO_TEST_CASE(a_late_monitor_fires_and_a_withdrawn_one_does_not) {
  simulate_first({}, [](runtime& rt) -> task<> {
    witness early{rt};
    witness late{rt};
    const caf::actor remote = co_await rt.spawn_on<mortal>(1);
    co_await rt.request(early.handle, caf::monitor_atom_v, remote);
    co_await rt.request(early.handle, caf::demonitor_atom_v, remote);
    const caf::actor unwatched = co_await rt.spawn_on<mortal>(1);
    for (const caf::actor& each : std::array{remote, unwatched})
      co_await rt.request(each, caf::close_atom_v, late.handle, 0);
    co_await rt.sleep(1ms);
    for (const caf::actor& each : std::array{remote, unwatched})
      co_await rt.request(late.handle, caf::monitor_atom_v, each);
    co_await rt.sleep(1ms);
    BOOST_TEST(early.log.empty());
    BOOST_TEST(late.log == "downdown");
  });
}

BOOST_AUTO_TEST_CASE(a_link_sends_one_exit_whoever_made_it) {
  simulate_first({}, [](runtime& rt) -> task<> {
    for (const int makers : {1, 2, 3}) {
      witness local{rt};
      const caf::actor remote = co_await rt.spawn_on<mortal>(1);
      co_await rt.request(local.handle, caf::monitor_atom_v, remote);
      if ((makers & 1) != 0) co_await rt.post(local.handle, caf::link_atom_v, remote);
      if ((makers & 2) != 0) co_await rt.post(remote, caf::link_atom_v, local.handle);
      co_await rt.sleep(5s);
      co_await rt.post(remote, caf::close_atom_v, local.handle, 2);
      co_await rt.sleep(1ms);
      BOOST_TEST((local.log == "01exitdown" || local.log == "01downexit"), local.log);
      BOOST_TEST((local.source == remote.address()));
    }
  });
}

BOOST_AUTO_TEST_CASE(a_link_takes_the_other_end_with_it_unless_undone) {
  simulate_first({.ranks = 3}, [](runtime& rt) -> task<> {
    for (const bool undone : {false, true}) {
      const caf::actor first = co_await rt.spawn_on<mortal>(1);
      const caf::actor second = co_await rt.spawn_on<mortal>(2);
      co_await rt.request(first, caf::link_atom_v, second);
      co_await rt.sleep(1ms);
      if (undone) co_await rt.request(second, caf::unlink_atom_v, first);
      co_await rt.sleep(1ms);
      caf::anon_send_exit(first, caf::exit_reason::kill);
      co_await rt.sleep(1ms);
      const result<int> alive = co_await rt.request<int>(second, 1).result();
      BOOST_TEST(static_cast<bool>(alive) == undone);
    }
  });
}

BOOST_AUTO_TEST_CASE(linking_to_the_dead_gives_an_exit) {
  simulate_first({}, [](runtime& rt) -> task<> {
    witness local{rt};
    const caf::actor remote = co_await rt.spawn_on<mortal>(1);
    co_await rt.request(remote, caf::close_atom_v, local.handle, 0);
    co_await rt.post(local.handle, caf::link_atom_v, remote);
    co_await rt.sleep(1ms);
    BOOST_TEST(local.log == "exit");
  });
}

BOOST_AUTO_TEST_CASE(an_actor_lives_as_long_as_any_ranks_handle) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    simulate({.ranks = 4, .seed = seed}, [](runtime& rt) -> task<> {
      dist<caf::actor> kept{rt.world()};
      if (rt.rank() == 0) {
        const auto keep = [](caf::actor& slot, caf::actor handle) { slot = std::move(handle); };
        const auto hand_on = [](runtime& there, caf::actor& slot, int to) -> task<> {
          const caf::actor handle = std::exchange(slot, nullptr);
          co_await there.request<int>(handle, 1);
          co_await there.rpc(to, [](caf::actor a) { return a; }, handle);
          slot = handle;
        };
        *kept = co_await rt.spawn_on<mortal>(1);
        for (const int holder : {2, 3}) co_await rt.rpc(holder, keep, kept, *kept);
        *kept = nullptr;
        co_await rt.sleep(5s);
        co_await rt.rpc(2, hand_on, kept, 3);
        co_await rt.rpc(3, hand_on, kept, 2);
        co_await rt.rpc(2, keep, kept, *kept);
        co_await rt.sleep(5s);
        BOOST_TEST(co_await actors_on(rt, 1) == 1U);
        co_await rt.rpc(3, hand_on, kept, 1);
        co_await rt.rpc(3, keep, kept, *kept);
        co_await rt.sleep(5s);
        BOOST_TEST(co_await actors_on(rt, 1) == 0U);
      }
      co_await rt.world().barrier();
      BOOST_TEST((co_await statistics_of(rt)).exported_actors == 0U);
    });
  }
}

BOOST_AUTO_TEST_CASE(a_message_that_cannot_leave_pins_nothing) {
  config settings;
  settings.max_message = 1024;
  simulate_first({.settings = settings}, [](runtime& rt) -> task<> {
    const std::vector<caf::actor> handles{rt.system().spawn(mortal), rt.system().spawn(mortal)};
    const std::string ballast(2000, 'x');
    const future<> call = rt.rpc(1, [](auto&&, auto&&) {}, handles, ballast);
    check_error(co_await call.result(), errc::too_large, "rpc to rank 1");
    BOOST_TEST((co_await statistics_of(rt)).exported_actors == 0U);
  });
}

BOOST_AUTO_TEST_CASE(an_address_compares_equal_after_its_actor_is_gone) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const caf::actor_addr gone = rt.system().spawn(mortal).address();
    co_await rt.sleep(1ms);
    BOOST_TEST(!caf::actor_cast<caf::actor>(gone));
    const caf::actor_addr back = co_await rt.rpc(1, [](caf::actor_addr a) { return a; }, gone);
    BOOST_TEST((back == gone));
  });
}

BOOST_AUTO_TEST_CASE(remaining_actors_get_user_shutdown_after_their_messages) {
  std::string log;
  simulate(2, [&](runtime& rt) -> task<> {
    dist<caf::actor> own{rt.world(), rt.system().spawn([&](caf::event_based_actor* self) {
                           self->set_exit_handler([&log, self](caf::exit_msg& exit) {
                             log += exit.reason == caf::exit_reason::user_shutdown ? "S" : "?";
                             self->quit();
                           });
                           self->delayed_send(self, 1h, 0);
                           return caf::behavior{[&](int) { log += "m"; }};
                         })};
    const caf::actor other = co_await rt.rpc(1 - rt.rank(), [](caf::actor& a) { return a; }, own);
    co_await rt.world().barrier();
    for (int count = 0; count < 3; ++count) caf::anon_send(other, count);
  });
  BOOST_TEST(log == "mmmmmmSS");
}

BOOST_AUTO_TEST_CASE(endless_urgent_messages_hold_back_neither_others_nor_the_order_to_quit) {
  const auto restless = [](caf::event_based_actor* self) -> caf::behavior {
    self->send<caf::message_priority::high>(self, 0);
    return {[self](int) { self->send<caf::message_priority::high>(self, 0); },
            [](caf::get_atom) { return 7; }};
  };
  int answer = 0;
  const result<int> ended = try_job({}, [&](runtime& rt) -> task<> {
    if (rt.rank() == 0) co_return;
    const caf::actor busy = rt.system().spawn(restless);
    answer = co_await rt.request<int>(busy, caf::get_atom_v);
    caf::anon_send_exit(busy, caf::exit_reason::user_shutdown);
  });
  BOOST_TEST(ended.value() == 0);
  BOOST_TEST(answer == 7);
}

BOOST_AUTO_TEST_CASE(an_actor_that_ignores_the_order_to_quit_is_named) {
  struct stubborn_state {
    const char* name = "stubborn";
  };
  caf::actor_id id = 0;
  const result<int> ended = try_job({}, [&](runtime& rt) -> task<> {
    if (rt.rank() == 0) co_return;
    id = rt.system()
             .spawn([](caf::stateful_actor<stubborn_state>* self) -> caf::behavior {
               self->set_exit_handler([](caf::exit_msg&) {});
               self->delayed_send(self, 1h, 0);
               return {[](int) {}};
             })
             .id();
  });
  check_error(ended, errc::timed_out,
              "rank 1: still alive 5 s after the order to quit: actor " + std::to_string(id) +
                  " 'stubborn'");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
