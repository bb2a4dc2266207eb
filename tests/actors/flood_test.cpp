#include "support/simulated.hpp"

namespace odeon::test {
namespace {

/// Sends as fast as it gets turns, and counts what it is sent.
caf::behavior flooder(caf::event_based_actor* self, std::size_t size, int* sent, int* received) {
  return {[=](const caf::actor& target, int left) {
            self->send(target, std::string(size, 'x'));
            ++*sent;
            if (left > 1) self->send(self, target, left - 1);
          },
          [=](const std::string&) { ++*received; }};
}

future<caf::actor> actor_of(runtime& rt, int rank, dist<caf::actor>& actors) {
  return rt.rpc(rank, [](caf::actor& theirs) { return theirs; }, actors);
}

/// An actor on rank 1 whose mailbox drains only when the test lets it.
struct stalled_receiver {
  explicit stalled_receiver(runtime& rt)
      : mailbox{rt, "stalled"}, handle{rt.world(), mailbox.actor()} {
    mailbox.become({[this](const std::string&) { ++received; }});
  }

  persona mailbox;
  dist<caf::actor> handle;
  int received = 0;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(floods)

BOOST_AUTO_TEST_CASE(a_stalled_receiver_holds_an_actor_back) {
  simulate({.settings = small_limits()}, [](runtime& rt) -> task<> {
    stalled_receiver sink{rt};
    int sent = 0;
    int unused = 0;
    if (rt.rank() == 0) {
      const caf::actor target = co_await actor_of(rt, 1, sink.handle);
      co_await rt.post(rt.system().spawn(flooder, 1000U, &sent, &unused), target, 5000);
    }
    co_await rt.sleep(1min);
    if (rt.rank() == 0) BOOST_TEST((sent > 40 && sent < 60), sent);
    co_await rt.world().barrier();
    const persona_scope held{sink.mailbox};
    co_await rt.quiesce();
    BOOST_TEST(sent + sink.received == 5000);
  });
}

BOOST_AUTO_TEST_CASE(a_stalled_receiver_holds_a_relay_and_its_source_back) {
  simulate({.ranks = 3, .settings = small_limits()}, [](runtime& rt) -> task<> {
    stalled_receiver sink{rt};
    const caf::actor end = co_await actor_of(rt, 2, sink.handle);
    dist<caf::actor> relay{
        rt.world(), rt.system().spawn([end](caf::event_based_actor* self) {
          return caf::behavior{[=](std::string& text) { self->send(end, text); }};
        })};
    int sent = 0;
    int unused = 0;
    if (rt.rank() == 0) {
      const caf::actor target = co_await actor_of(rt, 1, relay);
      co_await rt.post(rt.system().spawn(flooder, 1000U, &sent, &unused), target, 5000);
    }
    co_await rt.sleep(10s);
    BOOST_TEST(sent < 1000);
    co_await rt.world().barrier();
    const persona_scope held{sink.mailbox};
    co_await rt.quiesce();
    if (rt.rank() == 2) BOOST_TEST(sink.received == 5000);
  });
}

BOOST_AUTO_TEST_CASE(two_actors_flood_each_other_and_finish) {
  for (const std::size_t size : {10U, 10'000U, 300'000U}) {
    config settings = small_limits();
    settings.workers = 2;
    simulate({.seed = size, .settings = settings}, [size](runtime& rt) -> task<> {
      const int count = size > 10 ? 200 : 20'000;
      int sent = 0;
      int received = 0;
      dist<caf::actor> own{rt.world(), rt.system().spawn(flooder, size, &sent, &received)};
      const caf::actor other = co_await actor_of(rt, 1 - rt.rank(), own);
      co_await rt.post(*own, other, count);
      co_await rt.quiesce();
      BOOST_TEST(received == count);
    });
  }
}

BOOST_AUTO_TEST_CASE(echoes_circulate_with_both_links_full) {
  simulate({.settings = small_limits()}, [](runtime& rt) -> task<> {
    int ended = 0;
    dist<caf::actor> own{
        rt.world(), rt.system().spawn([&](caf::event_based_actor* self) {
          return caf::behavior{[&, self](const caf::actor& from, int hops, std::string& text) {
            if (hops == 0) ++ended;
            if (hops > 0) self->send(from, caf::actor_cast<caf::actor>(self), hops - 1, text);
          }};
        })};
    const caf::actor other = co_await actor_of(rt, 1 - rt.rank(), own);
    for (int count = 0; count < 300; ++count)
      caf::anon_send(other, *own, 20, std::string(1000, 'x'));
    co_await rt.quiesce();
    BOOST_TEST(ended == 300);
  });
}

BOOST_AUTO_TEST_CASE(past_the_hard_limit_a_send_ends_its_actor_and_a_request_fails) {
  simulate({.settings = small_limits()}, [](runtime& rt) -> task<> {
    stalled_receiver sink{rt};
    caf::error end_reason;
    if (rt.rank() == 0) {
      const caf::actor target = co_await actor_of(rt, 1, sink.handle);
      rt.system().spawn([&](caf::event_based_actor* self) {
        self->attach_functor([&](const caf::error& why) { end_reason = why; });
        for (int count = 0; count < 100; ++count) self->send(target, std::string(100'000, 'x'));
      });
      co_await rt.sleep(1ms);
      check_error(co_await rt.request(target, "more").result(), errc::overloaded,
                  "request to rank 1: the link is overloaded");
      check_error(co_await rt.post(target, "more").result(), errc::overloaded, "hard_limit");
      BOOST_TEST((end_reason == errc::overloaded));
    }
    co_await rt.world().barrier();
    const persona_scope held{sink.mailbox};
    co_await rt.quiesce();
    if (rt.rank() == 1) BOOST_TEST(sink.received == 11);
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
