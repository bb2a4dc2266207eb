// The requests that an actor has not answered when it ends.

#include "fragile.hpp"

namespace odeon::test {

BOOST_AUTO_TEST_SUITE(owed_answers)

BOOST_AUTO_TEST_CASE(a_request_fails_when_its_actor_ends) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    caf::response_promise kept;
    check_success(with_fragile(
        [&](runtime& rt, caf::actor far) -> task<> {
          const caf::actor other = seed % 2 == 0 ? far : rt.system().spawn<fragile>();
          const future<> dropped = rt.request(other, drop_atom::value);
          const future<> held =
              rt.request(other, keep_atom::value, reinterpret_cast<std::uintptr_t>(&kept));
          co_await rt.sleep(1ms);
          BOOST_TEST((!dropped.is_ready() && !held.is_ready()));
          co_await rt.post(other, caf::close_atom_v);
          for (const future<>* each : {&dropped, &held})
            check_error(co_await each->result(), errc::actor_error, "has ended without answering");
          kept = {};
        },
        seed));
  }
}

BOOST_AUTO_TEST_CASE(so_does_an_actors_urgent_one) {
  caf::error heard;
  check_success(with_fragile([&](runtime& rt, caf::actor other) -> task<> {
    rt.system().spawn([&heard, other](caf::event_based_actor* self) {
      self->request<caf::message_priority::high>(other, caf::infinite, drop_atom::value)
          .then([](int) {}, [&heard](caf::error& cause) { heard = cause; });
      self->send(other, caf::close_atom_v);
    });
    co_await rt.sleep(1ms);
  }));
  BOOST_TEST((heard == caf::sec::request_receiver_down));
}

BOOST_AUTO_TEST_CASE(one_that_was_delegated_is_still_answered) {
  for (std::uint64_t seed = 0; seed < 20; ++seed)
    check_success(with_fragile(
        [&](runtime& rt, caf::actor other) -> task<> {
          const caf::actor next = co_await rt.spawn_on<fragile>(static_cast<int>(seed % 2));
          BOOST_TEST(co_await rt.request<int>(other, caf::forward_atom_v, next) == 2);
        },
        seed));
}

BOOST_AUTO_TEST_CASE(a_persona_may_take_its_time_over_a_delegated_one) {
  simulate(1, [](runtime& rt) -> task<> {
    const auto owed = std::make_shared<caf::response_promise>();
    auto* const self = caf::actor_cast<caf::local_actor*>(rt.master().actor());
    rt.master().become({[self, owed](int) { return *owed = self->make_response_promise(); }});
    const future<int> answer =
        rt.request<int>(rt.system().spawn<fragile>(), caf::forward_atom_v, rt.master().actor());
    co_await rt.sleep(100ms);
    owed->deliver(7);
    BOOST_TEST(co_await answer == 7);
  });
}

BOOST_AUTO_TEST_CASE(an_element_stays_while_it_owes_one) {
  simulate(2, [](runtime& rt) -> task<> {
    const auto cell = [](element<int>* self) -> caf::behavior {
      auto owed = std::make_shared<caf::response_promise>();
      return {[self](caf::get_atom) { return caf::actor_cast<caf::actor>(self); },
              [self, owed](keep_atom) { return *owed = self->make_response_promise(); },
              [owed](caf::put_atom) { owed->deliver(7); }};
    };
    const actor_array cells = co_await actor_array::create<int>(rt, {2}, by_block, cell);
    if (rt.rank() != 0) co_return;
    const caf::actor first = co_await cells.request<caf::actor>(0, caf::get_atom_v);
    const future<int> answer = rt.request<int>(first, keep_atom::value);
    check_error(co_await cells.migrate(0, 1).result(), errc::unavailable, "it owes an answer");
    co_await cells.post(0, caf::put_atom_v);
    BOOST_TEST(co_await answer == 7);
    co_await cells.migrate(0, 1);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
