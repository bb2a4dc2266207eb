// The end of a job waits for all that can still run, and drops nothing in silence.

#include <caf/attach_stream_sink.hpp>
#include <caf/attach_stream_source.hpp>

#include "support/simulated.hpp"

namespace odeon::test {
namespace {

testing::cluster_options with_grace(duration grace, int ranks = 2) {
  testing::cluster_options options{.ranks = ranks};
  options.settings.exit_grace = grace;
  return options;
}

caf::behavior tally_of(caf::event_based_actor*, int* count) {
  return {[count](int) { ++*count; }};
}

caf::behavior passer(caf::event_based_actor* self, caf::actor next) {
  return {[=](int number) { self->send(next, number); }};
}

/// An actor on that rank that counts in `count`, which all simulated ranks can reach.
template <auto Function>
future<caf::actor> spawn_counting(runtime& rt, int rank, int& count) {
  const auto spawn = [](runtime& there, std::uintptr_t address) {
    return there.system().spawn(Function, reinterpret_cast<int*>(address));
  };
  return rt.rpc(rank, spawn, reinterpret_cast<std::uintptr_t>(&count));
}

caf::behavior twenty_numbers(caf::event_based_actor* self) {
  return {[self](caf::open_atom) {
    return caf::attach_stream_source(
        self, [](int& next) { next = 0; },
        [](int& next, caf::downstream<int>& out, std::size_t room) {
          for (; next < 20 && room > 0; --room) out.push(next++);
        },
        [](const int& next) { return next == 20; });
  }};
}

caf::behavior stream_tally(caf::event_based_actor* self, int* count) {
  return {[=](caf::stream<int> in) {
    return caf::attach_stream_sink(self, in, [](int&) {}, [count](int&, int) { ++*count; });
  }};
}

void long_chain(runtime& rt, int left) {
  if (left == 0) throw std::runtime_error{"the last link has run"};
  static_cast<void>(rt.post<long_chain>((rt.rank() + 1) % rt.size(), left - 1));
}

task<> count_after_naps(runtime& rt, int& count) {
  for (int nap = 0; nap < 3; ++nap) co_await rt.sleep(300ms);
  ++count;
}

caf::behavior silent(caf::event_based_actor* self) {
  return {[self](caf::get_atom) { return self->make_response_promise(); }};
}

caf::behavior waits_for_ever(caf::event_based_actor* self, caf::actor other) {
  self->request(other, caf::infinite, caf::get_atom_v).await([](int) {});
  return {[](int) {}};
}

struct hop_state {};

}  // namespace

BOOST_AUTO_TEST_SUITE(remaining_work)

BOOST_AUTO_TEST_CASE(every_message_passes_two_relays) {
  for (std::uint64_t seed = 0; seed < 4; ++seed) {
    int arrived = 0;
    simulate_first({.seed = seed, .settings = small_limits()}, [&](runtime& rt) -> task<> {
      caf::actor first = co_await spawn_counting<tally_of>(rt, 1, arrived);
      first = co_await rt.spawn_on<passer>(0, first);
      first = co_await rt.spawn_on<passer>(1, first);
      for (int number = 0; number < 5000; ++number) co_await rt.post(first, number);
    });
    BOOST_TEST(arrived == 5000);
  }
}

BOOST_AUTO_TEST_CASE(a_long_chain_of_posts_runs_to_its_end) {
  check_error(try_job({.ranks = 3},
                      [](runtime& rt) -> task<> {
                        if (rt.rank() == 0) co_await rt.post<long_chain>(1, 2000);
                      }),
              errc::exception, "the last link has run");
}

BOOST_AUTO_TEST_CASE(a_stream_ends_before_quiesce_and_before_the_job) {
  for (const bool quiesces : {false, true}) {
    int arrived = 0;
    simulate(2, [&](runtime& rt) -> task<> {
      if (rt.rank() == 0) {
        const caf::actor last = co_await spawn_counting<stream_tally>(rt, 1, arrived);
        caf::anon_send(last * rt.system().spawn(twenty_numbers), caf::open_atom_v);
      }
      if (!quiesces) co_return;
      co_await rt.quiesce();
      BOOST_TEST(arrived == 20);
    });
    BOOST_TEST(arrived == 20);
  }
}

BOOST_AUTO_TEST_CASE(what_an_exit_handler_sends_still_finds_its_receiver) {
  for (std::uint64_t seed = 0; seed < 8; ++seed) {
    int arrived = 0;
    simulate_first({.seed = seed}, [&](runtime& rt) -> task<> {
      const caf::actor last = co_await spawn_counting<tally_of>(rt, seed % 2 == 0 ? 0 : 1, arrived);
      const caf::actor relay = co_await rt.spawn_on<passer>(1, last);
      const auto hoarder = [relay](caf::event_based_actor* self) -> caf::behavior {
        self->set_exit_handler([self, relay](const caf::exit_msg&) {
          self->send(relay, 1);
          self->delayed_send(relay, 2s, 1);
          self->quit();
        });
        // Its ticks use up the first period of grace.
        self->send(self, 0);
        return {[self](int) { self->delayed_send(self, 100ms, 0); }};
      };
      rt.system().registry().put(caf::atom("hoarder"), rt.system().spawn(hoarder));
    });
    BOOST_TEST(arrived == 2);
  }
}

BOOST_AUTO_TEST_CASE(forked_and_sleeping_tasks_finish) {
  int finished = 0;
  simulate_first({}, [&](runtime& rt) -> task<> {
    for (int count = 0; count < 3000; ++count) static_cast<void>(rt.fork([&] { ++finished; }));
    static_cast<void>(start(count_after_naps(rt, finished)));
    static_cast<void>(rt.fork([&] { return count_after_naps(rt, finished); }));
    co_return;
  });
  BOOST_TEST(finished == 3002);
}

BOOST_AUTO_TEST_CASE(elements_finish_their_messages) {
  int hops = 0;
  simulate(3, [&](runtime& rt) -> task<> {
    const auto hopper = [&hops](element<hop_state>* self) -> caf::behavior {
      return {[&hops, self](int left) {
        ++hops;
        if (left > 1) self->array().send(self, (self->index().x + 1) % 6, left - 1);
      }};
    };
    const actor_array ring = co_await actor_array::create<hop_state>(rt, {6}, by_cycle, hopper);
    if (rt.rank() == 0) co_await ring.post(0, 3000);
  });
  BOOST_TEST(hops == 3000);
}

BOOST_AUTO_TEST_CASE(delayed_messages_come_until_the_grace_is_over) {
  int ticks = 0;
  simulate_first(with_grace(1s), [&](runtime& rt) -> task<> {
    rt.system().spawn([&ticks](caf::event_based_actor* self) -> caf::behavior {
      self->delayed_send(self, 90ms, 0);
      return {[&ticks, self](int) {
        ++ticks;
        self->delayed_send(self, 90ms, 0);
      }};
    });
    co_return;
  });
  BOOST_TEST(ticks == 11);
}

BOOST_AUTO_TEST_CASE(an_actors_timeouts_come_too) {
  int flushed = 0;
  bool has_timed_out = false;
  simulate_first(with_grace(1s), [&](runtime& rt) -> task<> {
    const caf::actor batcher = rt.system().spawn([&](caf::event_based_actor* self) {
      const auto sum = std::make_shared<int>(0);
      return caf::behavior{[sum](int more) { *sum += more; }, caf::after(100ms) >>
                                                                  [&flushed, self, sum] {
                                                                    flushed = *sum;
                                                                    self->quit();
                                                                  }};
    });
    co_await rt.post(batcher, 7);
    const caf::actor asked = rt.system().spawn(silent);
    rt.system().registry().put(caf::atom("asked"), asked);
    rt.system().spawn([&has_timed_out, asked](caf::event_based_actor* self) {
      self->request(asked, 100ms, caf::get_atom_v)
          .then([](int) {},
                [&](const caf::error& why) { has_timed_out = why == caf::sec::request_timeout; });
    });
  });
  BOOST_TEST(flushed == 7);
  BOOST_TEST(has_timed_out);
}

BOOST_AUTO_TEST_CASE(actors_that_never_stop_talking_are_named) {
  const result<int> ended = try_job(with_grace(10ms), [&](runtime& rt) -> task<> {
    dist<caf::actor> own{rt.world(), rt.system().spawn([]() -> caf::behavior {
                           return {[](int ball) { return ball; }};
                         })};
    const caf::actor other = co_await rt.rpc(1 - rt.rank(), [](caf::actor& a) { return a; }, own);
    caf::send_as(*own, other, 1);
    co_await rt.world().barrier();
  });
  check_error(ended, errc::timed_out, "still busy 10ms after every app had returned");
  check_error(ended, errc::timed_out, "which is exit_grace: actor ");
}

BOOST_AUTO_TEST_CASE(a_task_that_sleeps_on_is_named) {
  const auto heartbeat = [](runtime& rt) -> task<> {
    for (;;) co_await rt.sleep(1s);
  };
  check_error(try_job({.ranks = 2},
                      [&](runtime& rt) -> task<> {
                        if (rt.rank() == 1) static_cast<void>(start(heartbeat(rt)));
                        co_return;
                      }),
              errc::timed_out,
              "rank 1: still busy 5s after every app had returned, which is "
              "exit_grace: 1 task in sleep");
}

BOOST_AUTO_TEST_CASE(a_posted_coroutine_that_cannot_end_is_named) {
  const auto stuck = []() -> task<> {
    const promise<> never;
    co_await never.get_future();
  };
  check_error(try_job({.ranks = 1}, [&](runtime& rt) -> task<> { co_await rt.post(0, stuck); }),
              errc::deadlock, "the end of 1 posted coroutine");
}

BOOST_AUTO_TEST_CASE(what_nothing_will_take_is_named) {
  const std::vector<char> data(100);
  const auto ends_with = [](const rank_body& body, std::string_view part) {
    check_error(try_job({},
                        [&](runtime& rt) -> task<> {
                          if (rt.rank() == 0) co_await body(rt);
                        }),
                errc::misuse, part);
  };
  ends_with([](runtime& rt) -> task<> { co_await rt.send(1, 7, "unread"); },
            "rank 1: the job has ended, and would drop 1 message with tag 7, which has no sub");
  for (const std::string_view name : {"halo", "", "a", "row_1/left:", ":::::::::::"})
    ends_with([name](runtime& rt) -> task<> { co_await rt.send(1, name, "unread"); },
              "1 message with tag \"" + std::string{name} + "\", which");
  ends_with([](runtime& rt) -> task<> { co_await rt.send(1, "a longer name", "unread"); },
            "1 message with the named tag whose value() is 0x3");
  ends_with([&](runtime& rt) -> task<> { co_return static_cast<void>(rt.send_bulk(1, 7, data)); },
            "1 bulk transfer to rank 1, which nobody receives");
  ends_with([](runtime& rt) -> task<> { co_await rt.post(rt.master().actor(), 1); },
            "a message to the persona 'master', which has no behavior");
}

BOOST_AUTO_TEST_CASE(an_actor_that_awaits_an_answer_quits) {
  testing::cluster job{{.ranks = 2}};
  const time_point start = job.now();
  const result<int> ended = job.run([](runtime& rt) -> task<int> {
    for (const int rank : {0, 1}) {
      const caf::actor asked = co_await rt.spawn_on<silent>(rank);
      if (rank == 1) rt.system().registry().put(caf::atom("asked"), asked);
      rt.system().registry().put(rank == 0 ? caf::atom("first") : caf::atom("second"),
                                 rt.system().spawn(waits_for_ever, asked));
    }
    co_return 0;
  });
  BOOST_TEST(ended.value() == 0);
  BOOST_TEST((job.now() - start < 100ms));
}

BOOST_AUTO_TEST_CASE(a_message_behind_such_an_await_is_named) {
  for (const bool is_kept : {false, true})
    check_error(try_job({.ranks = 1},
                        [is_kept](runtime& rt) -> task<> {
                          const caf::actor asked = rt.system().spawn(silent);
                          co_await rt.post(rt.system().spawn(waits_for_ever, asked), 5);
                          co_await rt.sleep(1ms);
                          if (is_kept) rt.system().registry().put(caf::atom("asked"), asked);
                        }),
                errc::deadlock, "never took the message (int)");
}

BOOST_AUTO_TEST_CASE(a_local_group_and_the_registry_work_and_end) {
  int arrived = 0;
  simulate(1, [&](runtime& rt) -> task<> {
    const caf::group room = rt.system().groups().get_local("room");
    for (int count = 0; count < 3; ++count) rt.system().spawn_in_group(room, tally_of, &arrived);
    caf::anon_send(room, 1);
    rt.system().registry().put(caf::atom("lazy"),
                               rt.system().spawn<caf::lazy_init>(tally_of, &arrived));
    co_return;
  });
  BOOST_TEST(arrived == 3);
}

BOOST_AUTO_TEST_SUITE_END()

BOOST_AUTO_TEST_SUITE(lifetimes)

namespace {

/// Says when it is destroyed.
struct guarded_value {
  explicit guarded_value(bool* gone) : is_gone{gone} {}
  guarded_value(const guarded_value&) = delete;
  guarded_value& operator=(const guarded_value&) = delete;
  ~guarded_value() { *is_gone = true; }
  bool* is_gone;
};

task<> use_later(runtime& rt, guarded_value& value) {
  const bool* const is_gone = value.is_gone;
  co_await rt.sleep(20ms);
  BOOST_TEST(!*is_gone);
}

task<> read_into_own_frame(runtime& rt, global_ptr<int> source, bool* is_gone) {
  const guarded_value sign{is_gone};
  std::vector<int> into(1000);
  co_await rt.get(source, into);
}

}  // namespace

BOOST_AUTO_TEST_CASE(a_dist_lives_until_its_last_handler_or_task_ends) {
  for (int way = 0; way < 4; ++way) {
    bool is_gone = false;
    simulate(1, [&](runtime& rt) -> task<> {
      {
        dist<guarded_value> value{rt.world(), std::in_place, &is_gone};
        const auto hands_on = [](runtime& here, dist<guarded_value>& whole) -> task<> {
          co_await here.sleep(5ms);
          co_await use_later(here, *whole);
        };
        if (way == 0) co_await rt.post<use_later>(0, value);
        if (way == 1) static_cast<void>(rt.rpc<use_later>({0, place::any_worker}, value));
        if (way == 2) static_cast<void>(rt.fork(use_later, value));
        if (way == 3) static_cast<void>(rt.fork(hands_on, value));
        co_await rt.sleep(1ms);
      }
      BOOST_TEST(!is_gone);
      co_await rt.sleep(50ms);
      BOOST_TEST(is_gone);
    });
  }
}

BOOST_AUTO_TEST_CASE(an_actors_task_keeps_its_frame_until_its_get_ends) {
  bool is_gone = false;
  simulate(2, [&](runtime& rt) -> task<> {
    const global_ptr<int> source = co_await rt.world().broadcast(rt.allocate<int>(1000), 1);
    if (rt.rank() == 1) co_return;
    const caf::actor reader = rt.system().spawn([&, source](caf::event_based_actor* self) {
      return caf::behavior{[&, self, source](caf::get_atom) {
        const auto answer = respond(self, read_into_own_frame(rt, source, &is_gone));
        self->quit();
        BOOST_TEST(!is_gone);
        return answer;
      }};
    });
    check_error(co_await rt.request(reader, caf::get_atom_v).result(), errc::actor_error,
                "request_receiver_down");
    co_await rt.sleep(1ms);
    BOOST_TEST(is_gone);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
