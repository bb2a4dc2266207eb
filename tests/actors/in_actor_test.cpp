#include "support/simulated.hpp"

namespace odeon::test {
namespace {

using doubler = caf::typed_actor<caf::replies_to<int>::with<int>, caf::reacts_to<caf::close_atom>>;

task<int> double_remotely(runtime& rt, int value, std::shared_ptr<int> in_flight) {
  ++*in_flight;
  co_await rt.sleep(value * 1ms);
  const int doubled = co_await rt.rpc(
      1, [](int v) { return v == 13 ? throw std::range_error{"unlucky"} : 2 * v; }, value);
  --*in_flight;
  co_return doubled;
}

doubler spawn_doubler(runtime& rt, const std::shared_ptr<int>& in_flight) {
  return rt.system().spawn([&in_flight](doubler::pointer self) -> doubler::behavior_type {
    return {[self, &in_flight](int value) {
              return respond(self, double_remotely(runtime_of(self), value, in_flight));
            },
            [self](caf::close_atom) { self->quit(); }};
  });
}

task<> await_call(runtime& rt, bool& went_on) {
  static_cast<void>(co_await rt.rpc(1, [](runtime& there) { return there.sleep(1s); }).result());
  went_on = true;
}

struct tally {
  int count = 0;
};

caf::behavior counter(caf::stateful_actor<tally>* self) {
  return {[self](const std::string&) { ++self->state.count; },
          [self](caf::get_atom) { return self->state.count; }};
}

void produce(caf::event_based_actor* self, const caf::actor& target, int left) {
  if (left == 0) return;
  self->send(target, std::string(100 << 10, 'x'));
  when_room(self, target, [=] { produce(self, target, left - 1); });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(in_actor)

BOOST_AUTO_TEST_CASE(completions_arrive_as_messages) {
  simulate(2, [](runtime& rt) -> task<> {
    std::vector<std::string> log;
    rt.system().spawn([&](caf::event_based_actor* self) {
      runtime& own = runtime_of(self);
      BOOST_TEST(&own == &rt);
      check_throws([&] { static_cast<void>(own.sleep(1ms)); }, errc::misuse, "holds no futures");
      const auto note = [&](auto outcome) {
        log.emplace_back(outcome ? "ok" : outcome.error().what());
      };
      own.rpc(1, [](int v) { return v; }, 1, on(self, note));
      own.rpc(7, [] {}, on(self, note));
      own.world().allreduce(1, std::plus<>{},
                            on(self, [&](result<int> sum) { BOOST_TEST(*sum == 2); }));
      BOOST_TEST(log.empty());
    });
    co_await rt.quiesce();
    BOOST_TEST(
        (log == std::vector<std::string>{"rpc to rank 7: there is no rank 7 in a job of 2", "ok"}));
    BOOST_TEST(rt.system().registry().running() == 0U);
  });
}

BOOST_AUTO_TEST_CASE(respond_answers_from_overlapping_coroutines) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const auto in_flight = std::make_shared<int>(0);
    const doubler server = spawn_doubler(rt, in_flight);
    const future<int> slow = rt.request<int>(server, 50);
    BOOST_TEST(co_await rt.request<int>(server, 2) == 4);
    BOOST_TEST((*in_flight == 1 && !slow.is_ready()));
    check_error(co_await rt.request<int>(server, 13).result(), errc::exception,
                "rpc to rank 1: unlucky");
    BOOST_TEST(co_await slow == 100);
  });
}

BOOST_AUTO_TEST_CASE(an_actor_that_ends_destroys_its_coroutines) {
  simulate_first({}, [](runtime& rt) -> task<> {
    const auto in_flight = std::make_shared<int>(0);
    const doubler server = spawn_doubler(rt, in_flight);
    const future<int> cut_short = rt.request<int>(server, 50);
    co_await rt.post(server, caf::close_atom_v);
    check_error(co_await cut_short.result(), errc::actor_error, "request_receiver_down");
    BOOST_TEST(in_flight.use_count() == 1);
    co_await rt.sleep(100ms);
    BOOST_TEST(*in_flight == 1);
  });
}

// It may use memory of the master's tasks, which are gone by then.
BOOST_AUTO_TEST_CASE(no_coroutine_goes_on_in_an_actor_once_the_rank_closes) {
  const auto options = surviving(2, {death(0, 10ms)});
  bool went_on = false;
  bool has_begun = false;
  simulate_first(options, [&](runtime& rt) -> task<> {
    const caf::actor server = rt.system().spawn([&](caf::event_based_actor* self) -> caf::behavior {
      return {[&, self](caf::get_atom) {
        has_begun = true;
        return respond(self, await_call(runtime_of(self), went_on));
      }};
    });
    co_await rt.request<void>(server, caf::get_atom_v);
  });
  BOOST_TEST(has_begun);
  BOOST_TEST(!went_on);
}

BOOST_AUTO_TEST_CASE(when_room_paces_a_producer) {
  simulate({.settings = small_limits()}, [](runtime& rt) -> task<> {
    const caf::actor target = co_await rt.spawn_on<counter>(0);
    rt.system().spawn(produce, target, 100);
    co_await rt.quiesce();
    BOOST_TEST(co_await rt.request<int>(target, caf::get_atom_v) == 100);
  });
}

BOOST_AUTO_TEST_CASE(when_room_waits_for_a_local_target) {
  simulate(1, [](runtime& rt) -> task<> {
    persona slow{rt, "slow"};
    int handled = 0;
    int handled_when_told = -1;
    slow.become({[&](int) { ++handled; }});
    rt.system().spawn([&](caf::event_based_actor* self) {
      for (int count = 0; count < 5; ++count) self->send(slow.actor(), count);
      when_room(self, slow.actor(), [&] { handled_when_told = handled; });
    });
    co_await rt.sleep(1s);
    BOOST_TEST(handled_when_told == -1);
    const persona_scope held{slow};
    co_await rt.quiesce();
    BOOST_TEST(handled_when_told == 5);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
