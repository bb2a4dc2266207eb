#include "support/simulated.hpp"

namespace odeon::test {

BOOST_AUTO_TEST_SUITE(personas)

BOOST_AUTO_TEST_CASE(callbacks_run_only_while_the_persona_is_held) {
  simulate(1, [](runtime& rt) -> task<> {
    persona listener{rt, "listener"};
    std::string log;
    listener.post([&] { log += "posted "; });
    rt.rpc(0, [] { return 5; }, on(listener, [&](result<int> r) { log += std::to_string(*r); }));
    co_await rt.sleep(1ms);
    BOOST_TEST(log.empty());

    const persona_scope held{listener};
    BOOST_TEST(!listener.try_hold());
    check_throws([&] { const persona_scope again{listener}; }, errc::misuse, "already holds");
    co_await rt.quiesce();
    BOOST_TEST(log == "posted 5");
  });
}

BOOST_AUTO_TEST_CASE(a_future_stays_with_its_persona) {
  simulate(1, [](runtime& rt) -> task<> {
    promise<int> mine;
    const future<int> value = mine.get_future();
    int checks = 0;
    rt.scheduler().post([&] {
      check_throws([&] { static_cast<void>(value.is_ready()); }, errc::misuse,
                   "of 'master' was touched from 'scheduler'");
      check_throws([&] { mine.set_value(1); }, errc::misuse, "'master'");
      ++checks;
    });
    co_await rt.quiesce();
    BOOST_TEST(checks == 1);
  });
}

BOOST_AUTO_TEST_CASE(a_persona_answers_messages_from_any_rank) {
  simulate(2, [](runtime& rt) -> task<> {
    if (rt.rank() == 1) co_return;
    persona listener{rt, "listener"};
    const persona_scope held{listener};
    const future<int> answer = rt.rpc(
        1, [](runtime& there, caf::actor target) { return there.request<int>(target, 20); },
        listener.actor());
    co_await rt.sleep(1ms);
    BOOST_TEST(!answer.is_ready());
    listener.become({[](int value) { return 2 * value; }});
    BOOST_TEST(co_await answer == 40);
  });
}

BOOST_AUTO_TEST_CASE(a_destroyed_persona_drops_its_work) {
  simulate(1, [](runtime& rt) -> task<> {
    const auto token = std::make_shared<int>(0);
    caf::actor handle;
    {
      persona gone{rt, "gone"};
      handle = gone.actor();
      gone.call([token] { ++*token; }, on(gone, [token](result<>) { ++*token; }));
      rt.sleep(1ms, on(gone, [token](result<>) { ++*token; }));
    }
    check_error(co_await rt.request(handle, 1).result(), errc::actor_error, "receiver_down");
    co_await rt.sleep(2ms);
    BOOST_TEST((*token == 0 && token.use_count() == 1));
  });
}

BOOST_AUTO_TEST_CASE(an_exception_in_a_callback_fails_the_job) {
  check_error(try_job({.ranks = 1},
                      [](runtime& rt) -> task<> {
                        rt.master().post([] { throw std::runtime_error{"oops"}; });
                        co_return;
                      }),
              errc::exception, "a callback on 'master' threw: oops");
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
