// What actors do and are sent once the end of the job has told them to quit.

#include "fragile.hpp"

namespace odeon::test {
namespace {

/// It quits at the order, or else at the first number.
caf::behavior last_collector(caf::event_based_actor* self, bool waits, int* taken) {
  self->set_exit_handler([self, waits](const caf::exit_msg&) {
    if (!waits) self->quit();
  });
  return {[self, taken](int) {
    ++*taken;
    self->quit();
  }};
}

/// The last rank has the collector, and rank 0 an actor that does `last_act` at the order to quit.
result<int> end_with(const testing::cluster_options& options, bool waits, int& taken,
                     const std::function<void(caf::event_based_actor*, caf::actor)>& last_act) {
  return try_job(options, [&](runtime& rt) -> task<> {
    caf::actor own;
    if (rt.rank() == rt.size() - 1) {
      own = rt.system().spawn_in_group(rt.system().groups().get_local("room"), last_collector,
                                       waits, &taken);
    }
    const caf::actor collector = co_await rt.world().broadcast(own, rt.size() - 1);
    if (rt.rank() != 0) co_return;
    const auto hoarder = [&last_act, collector](caf::event_based_actor* self) -> caf::behavior {
      self->set_exit_handler(
          [&last_act, self, collector](const caf::exit_msg&) { last_act(self, collector); });
      return {[](int) {}};
    };
    rt.system().registry().put(caf::atom("hoarder"), rt.system().spawn(hoarder));
  });
}

/// Either end of a stream that never ends by itself.
caf::behavior stream_end(caf::event_based_actor* self) {
  return {[self](caf::open_atom) {
            return self->make_source([](caf::unit_t&) {},
                                     [](caf::unit_t&, caf::downstream<int>&, std::size_t) {},
                                     [](const caf::unit_t&) { return false; });
          },
          [self](caf::stream<int> in) {
            return self->make_sink(in, [](caf::unit_t&) {}, [](caf::unit_t&, int) {});
          },
          [self](caf::get_atom) { self->request(caf::actor{self}, caf::infinite, 1).await([] {}); },
          [](int) {}};
}

using preparation = std::function<void(caf::event_based_actor*)>;

/// One end of an open stream is prepared, and then given to `then`.
result<int> end_with_stream(std::uint64_t seed, bool is_source, const preparation& prepare,
                            const std::function<void(runtime&, const caf::actor&)>& then) {
  return try_job({.ranks = 1, .seed = seed}, [&](runtime& rt) -> task<> {
    const caf::actor plain = rt.system().spawn(stream_end);
    const caf::actor chosen = rt.system().spawn([&prepare](caf::event_based_actor* self) {
      prepare(self);
      return stream_end(self);
    });
    rt.system().registry().put(caf::atom("plain"), plain);
    rt.system().registry().put(caf::atom("chosen"), chosen);
    caf::anon_send(is_source ? plain * chosen : chosen * plain, caf::open_atom_v);
    co_await rt.sleep(300ms);
    then(rt, chosen);
  });
}

void quit_at_the_order(caf::event_based_actor* self) {
  self->set_exit_handler([self](const caf::exit_msg&) { self->quit(); });
}

/// Sends that actor a number, some time after the order to quit.
void send_late(runtime& rt, const caf::actor& to, duration delay) {
  const auto sender = [to, delay](caf::event_based_actor* self) -> caf::behavior {
    self->set_exit_handler([self, to, delay](const caf::exit_msg&) {
      self->delayed_send(to, delay, 1);
      self->quit();
    });
    return {[](int) {}};
  };
  rt.system().registry().put(caf::atom("sender"), rt.system().spawn(sender));
}

struct named_state {
  std::string name = "the collector of all the results";
};

}  // namespace

BOOST_AUTO_TEST_SUITE(exit_handlers)

BOOST_AUTO_TEST_CASE(a_last_message_arrives_or_fails_the_job) {
  int failures = 0;
  for (std::uint64_t seed = 0; seed < 24; ++seed) {
    const auto send = [seed](caf::event_based_actor* self, const caf::actor& collector) {
      if (seed % 3 == 0) self->send(collector, 1);
      if (seed % 3 == 1) caf::anon_send(collector, 1);
      if (seed % 3 == 2) self->delayed_send(collector, 1s, 1);
      self->quit();
    };
    for (const bool waits : {false, true}) {
      int taken = 0;
      const result<int> ended =
          end_with({.ranks = seed % 2 == 0 ? 1 : 2, .seed = seed}, waits, taken, send);
      failures += ended ? 0 : 1;
      BOOST_TEST((taken == 1 || !waits));
      taken == 1 ? check_success(ended)
                 : check_error(ended, errc::misuse,
                               "has quit at the end of the job, before it took the message (int)");
    }
  }
  BOOST_TEST(failures >= 8);
}

BOOST_AUTO_TEST_CASE(a_request_to_one_that_has_quit_fails_and_its_own_messages_are_no_loss) {
  int taken = 0;
  bool has_failed = false;
  check_success(end_with({}, false, taken, [&](caf::event_based_actor* self, caf::actor other) {
    self->monitor(other);
    self->set_down_handler([&has_failed, self, other](const caf::down_msg&) {
      self->request(other, caf::infinite, 1)
          .then([] {},
                [&has_failed, self](const caf::error& cause) {
                  has_failed = cause == caf::sec::request_receiver_down;
                  self->send(self, 1);
                  self->quit();
                });
    });
  }));
  BOOST_TEST(has_failed);
}

BOOST_AUTO_TEST_CASE(a_request_times_out_though_the_first_grace_ended_amid_requests) {
  testing::cluster_options options{.ranks = 1};
  options.settings.exit_grace = 100ms;
  duration waited{};
  int taken = 0;
  simulate(options, [&](runtime& rt) -> task<> {
    const caf::actor other = rt.system().spawn<fragile>();
    const caf::actor counter =
        rt.system().spawn([&taken]() -> caf::behavior { return {[&taken](int) { ++taken; }}; });
    const auto asker = [&, other, counter](caf::event_based_actor* self) -> caf::behavior {
      self->set_exit_handler([&, self, other, counter](const caf::exit_msg&) {
        self->request(other, 20ms, drop_atom::value)
            .then([](int) {},
                  [&, self, counter, start = rt.now()](const caf::error&) {
                    waited = rt.now() - start;
                    self->send(counter, 1);
                    self->quit();
                  });
      });
      self->send(self, 0);
      return {[self, other](int) {
        self->request(other, 1s, 1).then([](int) {});
        self->delayed_send(self, 100us, 0);
      }};
    };
    rt.system().registry().put(caf::atom("asker"), rt.system().spawn(asker));
    co_return;
  });
  BOOST_TEST((waited >= 20ms && waited < 30ms));
  BOOST_TEST(taken == 1);
}

BOOST_AUTO_TEST_CASE(an_open_stream_hides_no_last_or_skipped_message) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const bool is_source = seed % 2 == 0;
    check_error(end_with_stream(seed, is_source, quit_at_the_order,
                                [seed](runtime& rt, const caf::actor& chosen) {
                                  send_late(rt, chosen, seed < 4 ? 1ms : 1s);
                                }),
                errc::misuse, "before it took the message (int)");
    check_error(end_with_stream(
                    seed, is_source, [](auto* self) { self->set_default_handler(caf::skip); },
                    [](runtime&, const caf::actor& chosen) { caf::anon_send(chosen, 1.5); }),
                errc::deadlock, "has skipped the message (double)");
  }
}

BOOST_AUTO_TEST_CASE(an_actor_with_an_open_stream_quits_in_its_handler_or_behind_an_await) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    const bool is_source = seed % 2 == 0;
    check_success(
        end_with_stream(seed, is_source, quit_at_the_order, [](runtime&, const caf::actor&) {}));
    check_success(end_with_stream(
        seed, is_source, [](auto*) {},
        [](runtime&, const caf::actor& chosen) { caf::anon_send(chosen, caf::get_atom_v); }));
  }
}

BOOST_AUTO_TEST_CASE(an_actor_that_has_quit_keeps_the_name_that_its_state_held) {
  const result<int> ended = try_job({.ranks = 1}, [](runtime& rt) -> task<> {
    const caf::actor collector =
        rt.system().spawn([](caf::stateful_actor<named_state>* self) -> caf::behavior {
          quit_at_the_order(self);
          return {[](int) {}};
        });
    send_late(rt, collector, 1s);
    co_return;
  });
  check_error(ended, errc::misuse, "'the collector of all the results' has quit");
}

BOOST_AUTO_TEST_CASE(the_answer_to_a_last_one_way_message_is_no_loss) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    int taken = 0;
    check_success(
        try_job({.ranks = seed % 2 == 0 ? 1 : 2, .seed = seed}, [&](runtime& rt) -> task<> {
          const caf::actor own = rt.system().spawn(
              [&taken]() -> caf::behavior { return {[&taken](int) { return ++taken; }}; });
          const caf::actor collector = co_await rt.world().broadcast(own, rt.size() - 1);
          if (rt.rank() == 0) send_late(rt, collector, 1ms);
        }));
    BOOST_TEST(taken == 1);
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
