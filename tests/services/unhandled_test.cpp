// What nobody handles in a job that serves, and requests that clients give up.

#include "served.hpp"

namespace odeon::test {

BOOST_AUTO_TEST_SUITE(served_failures)

BOOST_AUTO_TEST_CASE(the_server_goes_on_and_fails_at_its_end) {
  for (const bool throws : {true, false}) {
    testing::cluster job{{.ranks = 1}};
    job.start([&](runtime& rt) -> task<int> {
      rt.publish("clerk 0", rt.system().spawn(clerk));
      co_await rt.listen(service_address);
      const caf::actor weak = rt.system().spawn([]() -> caf::behavior {
        return {[](int) { throw std::runtime_error{"negative density"}; }};
      });
      const future<> sent = throws ? rt.post(weak, 1) : rt.post(weak, 1.5);
      co_await sent;
      co_await rt.serve();
      co_return 0;
    });
    job.run_for(1s);
    testing::cluster client{{.ranks = 1}, job};
    const result<int> answer = client.run([](runtime& rt) -> task<int> {
      const session open = co_await open_session(rt);
      co_return co_await rt.request<int>(open.clerk, 41);
    });
    BOOST_TEST(answer.value() == 42);
    job.at(0).stop_serving();
    check_error(job.wait(), throws ? errc::exception : errc::actor_error,
                throws ? "negative density" : "has no handler for the message (double)");
  }
}

BOOST_AUTO_TEST_CASE(a_clients_wrong_message_fails_only_that_client) {
  served service{{.ranks = 2}};
  for (const int rank : {0, 1}) {
    testing::cluster& client = service.begin_client([rank](runtime& rt) -> task<> {
      const session open = co_await open_session(rt, rank);
      co_await rt.post(open.clerk, 1.5);
      co_await rt.request<int>(open.clerk, 1);
    });
    check_error(client.wait(), errc::actor_error, "has no handler for the message (double)");
  }
  service.stop();
}

BOOST_AUTO_TEST_CASE(so_does_its_last_message_before_it_ends_or_closes) {
  enum class way : std::uint8_t { post, post_and_close, urgent, channel };
  // After a number, it takes nothing for a second.
  const auto slow_starter = [](caf::event_based_actor* self) {
    return caf::behavior{[self, timer = self->spawn(clerk)](int) {
      self->request(timer, caf::infinite, wait_atom::value, 1000).await([](int) {});
    }};
  };
  for (const int ranks : {1, 2}) {
    for (const way how : {way::post, way::post_and_close, way::urgent, way::channel}) {
      served service{{.ranks = ranks}, [&](runtime& rt) -> task<> {
                       if (rt.rank() == ranks - 1)
                         rt.publish("late", rt.system().spawn(slow_starter));
                       co_return;
                     }};
      testing::cluster& client = service.begin_client([=](runtime& rt) -> task<> {
        const server other = co_await rt.connect(service_address);
        const caf::actor late = co_await other.lookup("late");
        if (how != way::urgent) co_await rt.request(late, 1);
        if (how == way::urgent) {
          caf::anon_send<caf::message_priority::high>(late, 1.5);
        } else if (how == way::channel) {
          const channel line = co_await rt.open_channel(other.peer(), qos::ack{});
          co_await line.send(late, 1.5);
        } else {
          co_await rt.post(late, 1.5);
        }
        if (how == way::post_and_close) other.close();
      });
      check_error(client.wait(), errc::actor_error, "has no handler for the message (double)");
      service.stop();
    }
  }
}

BOOST_AUTO_TEST_CASE(a_message_that_makes_an_actor_throw_fails_only_its_client) {
  served service{{.ranks = 2}};
  for (const int rank : {0, 1}) {
    const auto upset = [rank](runtime& rt) -> task<> {
      const session open = co_await open_session(rt, rank);
      co_await rt.post(open.clerk, throw_atom::value);
    };
    check_error(service.begin_client(upset).wait(), errc::actor_error, "negative density");
    check_error(service.begin_client(upset).wait(), errc::actor_error,
                "its actor has ended without taking it");
  }
  service.stop();
}

BOOST_AUTO_TEST_CASE(so_does_one_that_is_still_skipped_when_its_actor_ends) {
  const auto picky = [](caf::event_based_actor* self) -> caf::behavior {
    self->set_default_handler(caf::skip);
    return {[self](quit_atom) { self->quit(); },
            [self](int) { self->become([self](double) { self->quit(); }); }};
  };
  for (const int ranks : {1, 2}) {
    for (const bool takes_it : {false, true}) {
      served service{{.ranks = ranks}, [&](runtime& rt) -> task<> {
                       if (rt.rank() == ranks - 1) rt.publish("picky", rt.system().spawn(picky));
                       co_return;
                     }};
      testing::cluster& client = service.begin_client([=](runtime& rt) -> task<> {
        const server other = co_await rt.connect(service_address);
        const caf::actor far = co_await other.lookup("picky");
        caf::anon_send(far, 1.5);
        co_await rt.sleep(10ms);
        takes_it ? caf::anon_send(far, 1) : caf::anon_send(far, quit_atom::value);
      });
      takes_it ? served::finish(client)
               : check_error(client.wait(), errc::actor_error, "has ended without taking it");
      service.stop();
    }
  }
}

BOOST_AUTO_TEST_CASE(a_job_that_listens_fails_for_a_send_to_a_lost_server_and_not_to_a_client) {
  for (const bool is_to_server : {false, true}) {
    served service;
    testing::cluster& middle = service.begin_client([&](runtime& rt) -> task<> {
      int gone = (co_await rt.connect(service_address)).peer();
      const subscription inbox =
          rt.subscribe(1, on(rt.master(), [&gone](tagged_message got) { gone = got.peer(); }));
      rt.publish_tag(1);
      co_await rt.listen("node8:7400");
      service->at(0).stop_serving();
      co_await rt.sleep(10s);
      static_cast<void>(rt.send(gone, 1, std::string_view{"x"}));
      co_await rt.sleep(1ms);
      rt.stop_serving();
      co_await rt.serve();
    });
    if (is_to_server) {
      check_error(middle.wait(10min), errc::peer_lost, "no link to the server");
      continue;
    }
    service.run_client([](runtime& rt) -> task<> {
      co_await rt.sleep(1s);
      const server other = co_await rt.connect("node8:7400");
      co_await rt.send(other.peer(), 1, std::string_view{"x"});
    });
    served::finish(middle);
  }
}

BOOST_AUTO_TEST_CASE(a_client_waits_for_a_slow_actor_while_that_makes_progress) {
  for (const int ranks : {1, 2}) {
    for (const duration pace : {4s, 60s}) {
      int taken = 0;
      served service{{.ranks = ranks}, publish_plodder(pace, taken)};
      testing::cluster& client = service.begin_client([](runtime& rt) -> task<> {
        const server other = co_await rt.connect(service_address);
        const caf::actor slow = co_await other.lookup("slow");
        const std::string text = "x";
        for (int count = 0; count < 5; ++count) co_await rt.post(slow, text);
      });
      if (pace == 4s) {
        served::finish(client);
        BOOST_TEST(taken == 5);
      } else {
        check_error(client.wait(10min), errc::timed_out, "has not taken the last messages");
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(a_message_to_a_server_that_has_stopped_fails_its_client) {
  const std::vector<std::function<void(runtime&, const session&, int)>> senders{
      [](runtime& rt, const session& open, int) { static_cast<void>(rt.post(open.clerk, 1)); },
      [](runtime&, const session& open, int) { caf::anon_send(open.clerk, 1); },
      [](runtime& rt, const session&, int peer) {
        static_cast<void>(rt.send(peer, 1, std::string_view{"x"}));
      }};
  for (const auto& send : senders) {
    // With no pause, the client does not know yet.
    for (const duration pause : {0s, 1s}) {
      served service;
      testing::cluster& client = service.begin_client([&](runtime& rt) -> task<> {
        const session open = co_await open_session(rt);
        if (pause == 0s) {
          service->pause(0);
        } else {
          service->at(0).stop_serving();
          co_await rt.sleep(pause);
        }
        send(rt, open, open.other.peer());
        if (pause == 0s) co_await rt.sleep(1min);
      });
      check_error(client.wait(10min), errc::peer_lost, "");
    }
  }
}

BOOST_AUTO_TEST_CASE(a_post_that_crosses_the_end_of_a_drain_is_handled_or_fails_its_client) {
  int failures = 0;
  for (int moment = 0; moment < 60; ++moment) {
    int taken = 0;
    served service{{.ranks = 1, .jitter = 20us}, publish_plodder(1us, taken)};
    testing::cluster& client = service.begin_client([&](runtime& rt) -> task<> {
      const server other = co_await rt.connect(service_address);
      const caf::actor slow = co_await other.lookup("slow");
      service->at(0).stop_serving();
      co_await rt.sleep(moment * 1us);
      caf::anon_send(slow, std::string{"x"});
    });
    const bool has_failed = !client.wait(10min);
    failures += has_failed ? 1 : 0;
    BOOST_TEST((has_failed || taken == 1));
  }
  BOOST_TEST(failures != 0);
}

BOOST_AUTO_TEST_CASE(a_client_can_end_while_its_actor_answers_a_servers_messages) {
  const auto answer_each = [] { return caf::behavior{[](int number) { return number; }}; };
  const auto talk_to = [](caf::event_based_actor* self) {
    return caf::behavior{[self](const caf::actor& other) {
                           self->send(other, 1);
                           self->delayed_send(self, 100us, other);
                         },
                         [](int) {}};
  };
  served service{{.ranks = 1}, [&](runtime& rt) -> task<> {
                   rt.publish("talker", rt.system().spawn(talk_to));
                   co_return;
                 }};
  service.run_client([&](runtime& rt) -> task<> {
    const server other = co_await rt.connect(service_address);
    const caf::actor talker = co_await other.lookup("talker");
    co_await rt.post(talker, rt.system().spawn(answer_each));
    co_await rt.sleep(10ms);
  });
}

BOOST_AUTO_TEST_CASE(a_request_whose_promise_is_dropped_fails_at_once) {
  served service{{.ranks = 2}};
  for (const int rank : {0, 1})
    service.run_client([rank](runtime& rt) -> task<> {
      const session open = co_await open_session(rt, rank);
      const options soon{.deadline = 1s};
      check_error(co_await rt.request(open.clerk, drop_atom::value, soon).result(),
                  errc::actor_error, "has dropped its promise");
      BOOST_TEST(co_await rt.request<int>(open.clerk, 1) == 2);
    });
  service.stop();
}

BOOST_AUTO_TEST_CASE(a_promise_that_goes_with_its_actor_gives_the_actors_reason) {
  served service;
  service.run_client([](runtime& rt) -> task<> {
    const session open = co_await open_session(rt);
    const future<> held = rt.request(open.clerk, hold_atom::value);
    static_cast<void>(co_await rt.request(open.clerk, throw_atom::value).result());
    check_error(co_await held.result(), errc::actor_error, "negative density");
  });
  service.stop();
}

BOOST_AUTO_TEST_CASE(a_silent_server_is_lost_after_the_timeout_and_an_idle_one_is_not) {
  served service;
  service.run_client([&](runtime& rt) -> task<> {
    const session open = co_await open_session(rt);
    const options at_last{.deadline = 5min};
    const future<> held = rt.request(open.clerk, hold_atom::value, at_last);
    co_await rt.sleep(1min);
    BOOST_TEST(open.other.is_connected());
    service->pause(0);
    const time_point start = rt.now();
    check_error(co_await held.result(), errc::peer_lost,
                "node7:7400: it has been silent for failure_timeout (10s)");
    BOOST_TEST((rt.now() - start > 7s && rt.now() - start < 12s));
    service->resume(0);
    BOOST_TEST(co_await rt.request<int>(co_await open.other.lookup("clerk 0"), 1) == 2);
  });
  service.stop();
}

BOOST_AUTO_TEST_CASE(a_timeout_frees_a_request_that_was_delegated_to_the_second_of_two_servers) {
  served service;
  service.run_client([](runtime& rt) -> task<> {
    const session first = co_await open_session(rt);
    const session second = co_await open_session(rt);
    const caf::actor middle = rt.system().spawn([far = second.clerk](caf::event_based_actor* self) {
      return caf::behavior{[=](int) { return self->delegate(far, hold_atom::value); }};
    });
    const options soon{.deadline = 20ms};
    const future<> held = rt.request(middle, 1, soon);
    co_await rt.sleep(10ms);
    BOOST_TEST((co_await first.other.status()).ranks.at(0).open_requests == 1U);
    check_error(co_await held.result(), errc::timed_out, "its deadline passed");
    co_await rt.sleep(10ms);
    BOOST_TEST((co_await first.other.status()).ranks.at(0).open_requests == 0U);
  });
}

BOOST_AUTO_TEST_CASE(a_client_waits_for_its_answers_until_the_grace_is_over) {
  served service;
  int sum = 0;
  service.run_client([&sum](runtime& rt) -> task<> {
    const session open = co_await open_session(rt);
    rt.request(open.clerk, hold_atom::value, on(rt.master(), [](const result<>&) {}));
    for (int count = 0; count < 20; ++count)
      static_cast<void>(rt.request<int>(open.clerk, 1).then([&sum](int two) { sum += two; }));
  });
  BOOST_TEST(sum == 40);
  service.stop();
}

BOOST_AUTO_TEST_CASE(requests_that_time_out_do_not_lock_a_client_out) {
  served service;
  service.run_client([](runtime& rt) -> task<> {
    const session open = co_await open_session(rt);
    const options soon{.deadline = 20ms};
    for (int round = 0; round < 70; ++round) {
      promise<> all;
      for (int count = 0; count < 1000; ++count)
        rt.request(open.clerk, hold_atom::value, soon, all);
      check_error(co_await all.finalize().result(), errc::timed_out, "its deadline passed");
    }
    BOOST_TEST(co_await rt.request<int>(open.clerk, 1) == 2);
  });
  const time_point before = service->now();
  service.stop();
  BOOST_TEST((service->now() - before < 1s));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
