// What an honest client can do, and what it sees when the server changes.

#include <numeric>

#include "services/served.hpp"

namespace odeon::test {

BOOST_AUTO_TEST_SUITE(clients)

BOOST_AUTO_TEST_CASE(requests_reach_actors_on_every_rank) {
  for (std::uint64_t seed = 0; seed < 20; ++seed) {
    served job{{.ranks = 3, .seed = seed, .datagrams = seed % 2 == 1}};
    job.run_client([](runtime& rt) -> task<> {
      const server other = co_await rt.connect(service_address);
      BOOST_TEST(other.transport() == "sim");
      for (const char* name : {"clerk 0", "clerk 1", "clerk 2"}) {
        const caf::actor found = co_await other.lookup(name);
        for (int number = 1; number <= 1000; ++number)
          co_await rt.post(found, put_atom::value, number);
        BOOST_TEST(co_await rt.request<int>(found, caf::get_atom_v) == 500'500);
        BOOST_TEST((co_await other.lookup(name) == found));
        BOOST_TEST(rt.peer_of(found) == other.peer());
      }
      check_error(co_await other.lookup("nobody").result(), errc::not_found, "\"nobody\"");
      check_error(co_await other.lookup("").result(), errc::invalid_argument, "1 to 255 bytes");
    });
    job.stop();
  }
}

BOOST_AUTO_TEST_CASE(a_name_that_is_no_utf8_is_shown_in_escapes) {
  served job{{.ranks = 1}};
  job.run_client([](runtime& rt) -> task<> {
    const server other = co_await rt.connect(service_address);
    check_error(co_await other.lookup("caf\xe9").result(), errc::not_found, R"("caf\xe9")");
    check_error(co_await other.lookup("\x80\xf8").result(), errc::not_found, R"("\x80\xf8")");
  });
  job.stop();
}

BOOST_AUTO_TEST_CASE(a_typed_handle_is_checked_against_a_typed_one) {
  using adder = caf::typed_actor<caf::replies_to<int>::with<int>>;
  using counter = adder::extend<caf::replies_to<caf::get_atom>::with<statistics>>;
  using other_adder = caf::typed_actor<caf::replies_to<int>::with<std::string>>;
  served job{{.ranks = 2}, [](runtime& rt) -> task<> {
               if (rt.rank() == 1)
                 rt.publish("typed", caf::actor_cast<counter>(rt.system().spawn(clerk)));
               co_return;
             }};
  job.run_client([](runtime& rt) -> task<> {
    const server other = co_await rt.connect(service_address);
    for (const char* name : {"clerk 0", "typed"})
      BOOST_TEST(co_await rt.request<int>(co_await other.lookup<adder>(name), 41) == 42);
    BOOST_TEST(static_cast<bool>(co_await other.lookup<counter>("typed")));
    check_error(co_await other.lookup<other_adder>("typed").result(), errc::refused,
                "\"typed\" does not take (@i32) -> (@str)");
  });
}

BOOST_AUTO_TEST_CASE(handles_travel_both_ways_and_are_given_back) {
  served job{{.ranks = 2}};
  job.run_client([&](runtime& rt) -> task<> {
    const session open = co_await open_session(rt, 1);
    {
      const caf::actor own = rt.system().spawn(clerk);
      const caf::actor handed = co_await rt.request<caf::actor>(open.clerk, caf::spawn_atom_v);
      BOOST_TEST(co_await rt.request<int>(handed, 1) == 2);
      for (const caf::actor& each : {own, handed})
        BOOST_TEST((co_await rt.request<caf::actor>(open.clerk, echo_atom::value, each) == each));
      // Delegated from the server to the client, and from the client to the server.
      BOOST_TEST(co_await rt.request<int>(handed, caf::forward_atom_v, own, 5) == 6);
      BOOST_TEST(co_await rt.request<int>(own, caf::forward_atom_v, handed, 7) == 8);
      BOOST_TEST((co_await open.other.status()).ranks.at(1).actors == 2U);
    }
    co_await rt.sleep(10s);
    const job_status later = co_await open.other.status();
    BOOST_TEST(later.ranks.at(1).actors == 1U);
    BOOST_TEST(later.ranks.at(0).open_requests == 0U);
    BOOST_TEST(rt.system().registry().running() == 0U);
  });
  job.stop();
}

BOOST_AUTO_TEST_CASE(monitors_work_in_both_directions) {
  std::string seen;
  served job{{.ranks = 2}, [&](runtime& rt) -> task<> {
               if (rt.rank() == 1)
                 rt.publish("watcher", rt.system().spawn([&](caf::event_based_actor* self) {
                   self->set_down_handler(
                       [&](const caf::down_msg& down) { seen = to_string(down.reason); });
                   return caf::behavior{[self](const caf::actor& other) { self->monitor(other); }};
                 }));
               co_return;
             }};
  testing::cluster& client = job.begin_client([](runtime& rt) -> task<> {
    const session open = co_await open_session(rt, 1);
    const future<std::string> ended = end_of(rt, open.clerk);
    co_await rt.sleep(1ms);
    co_await rt.post(open.clerk, quit_atom::value);
    BOOST_TEST(mentions(co_await ended, "error"));
    BOOST_TEST(!co_await rt.request<int>(open.clerk, 1).result());
    const caf::actor own = rt.system().spawn(clerk);
    co_await rt.request(co_await open.other.lookup("watcher"), own);
    co_await rt.sleep(1h);
  });
  client.run_for(1s);
  BOOST_TEST(seen.empty());
  client.kill(0);
  job->run_for(1s);
  BOOST_TEST(mentions(seen, "lost the client"), seen);
  job.stop();
}

BOOST_AUTO_TEST_CASE(channels_and_transfers_work) {
  std::vector<int> received(1 << 20);
  std::vector<std::string> heard;
  subscription listening;
  const auto take_data = [&](runtime& rt, int peer) -> task<> {
    co_await rt.receive_bulk(peer, "up", received).done();
    co_await rt.send_bulk(peer, "down", received).done();
    const channel back = co_await rt.open_channel(peer, qos::ack{});
    co_await back.send("news", std::string_view{"done"});
  };
  served job{{.ranks = 1}, [&](runtime& rt) -> task<> {
               rt.publish_tag("notes");
               listening = rt.subscribe("notes", on(rt.master(), [&](const tagged_message& note) {
                                          heard.emplace_back(note.text());
                                        }));
               rt.publish("taker", rt.system().spawn([&](caf::event_based_actor* self) {
                 return caf::behavior{[&, self](caf::get_atom) {
                   return respond(self, take_data(rt, rt.peer_of(self->current_sender())));
                 }};
               }));
               co_return;
             }};
  job.run_client([&](runtime& rt) -> task<> {
    const session open = co_await open_session(rt);
    const int peer = open.other.peer();
    const channel way = co_await rt.open_channel(peer, qos::ack{.after_handler = true});
    co_await way.send("notes", std::string_view{"one"});
    co_await way.send(open.clerk, put_atom::value, 5);
    co_await rt.send(peer, "notes", std::string_view{"two"});
    BOOST_TEST(co_await rt.request<int>(open.clerk, caf::get_atom_v) == 5);
    BOOST_TEST((co_await open.other.status()).ranks.at(0).channels.at(0).received == 2U);
    co_await way.close();

    std::vector<int> sent(received.size());
    std::iota(sent.begin(), sent.end(), 0);
    std::vector<int> returned(sent.size());
    std::string news;
    const subscription own = rt.subscribe(
        "news", on(rt.master(), [&](const tagged_message& note) { news = note.text(); }));
    const future<> asked = rt.request(co_await open.other.lookup("taker"), caf::get_atom_v);
    co_await rt.send_bulk(peer, "up", sent).done();
    co_await rt.receive_bulk(peer, "down", returned).done();
    co_await asked;
    BOOST_TEST((returned == sent));
    co_await rt.sleep(1s);
    BOOST_TEST(news == "done");
    const job_status seen = co_await open.other.status();
    for (const peer_status& each : seen.ranks.at(0).peers) BOOST_TEST(each.queued_in == 0U);
    BOOST_TEST(detail::actor_rank::of(rt.system()).net().to_peer(peer)->credit().outstanding() <
               600U);
  });
  BOOST_TEST((heard == std::vector<std::string>{"one", "two"}));
  job.stop();
}

BOOST_AUTO_TEST_CASE(a_large_message_keeps_its_place) {
  served job{{.ranks = 2}};
  job.run_client([](runtime& rt) -> task<> {
    const session open = co_await open_session(rt, 1);
    const std::string large(9 << 20, 'y');
    const future<std::string> first = rt.request<std::string>(open.clerk, echo_atom::value, large);
    BOOST_TEST(co_await rt.request<int>(open.clerk, 1) == 2);
    BOOST_TEST(first.is_ready());
    BOOST_TEST((co_await first == large));
  });
  job.stop();
}

BOOST_AUTO_TEST_CASE(what_a_client_sent_before_it_left_arrives) {
  served job{{.ranks = 2}};
  for (const bool closes : {false, true})
    job.run_client([closes](runtime& rt) -> task<> {
      const session open = co_await open_session(rt, 1);
      for (int count = 0; count < 5000; ++count) co_await rt.post(open.clerk, put_atom::value, 1);
      if (!closes) co_return;
      open.other.close();
      co_await rt.sleep(1s);
      BOOST_TEST(!open.other.is_connected());
      check_error(co_await open.other.lookup("clerk 0").result(), errc::shutdown, "was closed");
    });
  job->run_for(1s);
  job.run_client([](runtime& rt) -> task<> {
    const session open = co_await open_session(rt, 1);
    BOOST_TEST(co_await rt.request<int>(open.clerk, caf::get_atom_v) == 10'000);
  });
}

BOOST_AUTO_TEST_CASE(a_close_delivers_a_large_message_or_fails_the_client) {
  for (const bool has_time : {true, false}) {
    int taken = 0;
    served job{{.ranks = 1, .jitter = 20ms}, publish_plodder(1ms, taken)};
    config settings;
    settings.drain_timeout = has_time ? 10s : 1ms;
    const auto post_and_close = [](runtime& rt) -> task<> {
      const server other = co_await rt.connect(service_address);
      const caf::actor slow = co_await other.lookup("slow");
      const future<> posted = rt.post(slow, std::string(9 << 20, 'y'));
      other.close();
      static_cast<void>(co_await posted.result());
      co_await rt.sleep(2s);
    };
    testing::cluster& client = job.begin_client(post_and_close, settings);
    has_time ? served::finish(client)
             : check_error(client.wait(10min), errc::timed_out, "were still in transfer");
    job->run_for(1s);
    BOOST_TEST(taken == (has_time ? 1 : 0));
  }
}

BOOST_AUTO_TEST_CASE(a_link_lasts_as_long_as_anything_uses_it) {
  served job;
  job.run_client([](runtime& rt) -> task<> {
    const server watcher = co_await rt.connect(service_address);
    caf::actor kept = (co_await open_session(rt)).clerk;
    co_await rt.sleep(10s);
    BOOST_TEST(co_await rt.request<int>(kept, 1) == 2);
    BOOST_TEST((co_await watcher.status()).ranks.at(0).peers.size() == 2U);
    kept = nullptr;
    co_await rt.sleep(10s);
    BOOST_TEST((co_await watcher.status()).ranks.at(0).peers.size() == 1U);
  });
}

BOOST_AUTO_TEST_CASE(a_client_that_is_killed_in_a_transfer_harms_no_other) {
  for (int moment = 0; moment < 40; ++moment) {
    served job{{.ranks = 1, .seed = static_cast<std::uint64_t>(moment)}};
    bool has_begun = false;
    testing::cluster& victim = job.begin_client([&](runtime& rt) -> task<> {
      const session open = co_await open_session(rt);
      const std::string large(5 << 20, 'y');
      for (has_begun = true;;) co_await rt.request(open.clerk, echo_atom::value, large);
    });
    BOOST_REQUIRE(victim.run_until([&] { return has_begun; }));
    victim.run_for(moment * 2us);
    victim.kill(0);
    job->run_for(1s);
    const rank_status left = job.status().ranks.at(0);
    BOOST_TEST(left.peers.size() == 1U);
    BOOST_TEST(left.open_requests == 0U);
    job.stop();
  }
}

BOOST_AUTO_TEST_CASE(a_server_that_comes_back_is_another) {
  served job;
  bool is_waiting = false;
  testing::cluster& client = job.begin_client([&](runtime& rt) -> task<> {
    const session open = co_await open_session(rt);
    const std::uint64_t first_life = open.other.incarnation();
    const future<std::string> ended = end_of(rt, open.clerk);
    const future<> held = rt.request(open.clerk, hold_atom::value);
    is_waiting = true;
    check_error(co_await held.result(), errc::peer_lost, "lost the server at");
    BOOST_TEST(mentions(co_await ended, "lost the server"));
    BOOST_TEST(!open.other.is_connected());

    const time_point lost_at = rt.now();
    const caf::actor again = co_await open.other.lookup("clerk 0");
    BOOST_TEST((rt.now() - lost_at > 3s && rt.now() - lost_at < 4100ms));
    BOOST_TEST(open.other.incarnation() != first_life);
    BOOST_TEST(co_await rt.request<int>(again, 1) == 2);
    check_error(co_await rt.request<int>(open.clerk, 1).result(), errc::peer_lost,
                "lost the server");
    check_error(co_await rt.post(open.clerk, 1).result(), errc::peer_lost, "lost the server");
  });
  BOOST_REQUIRE(client.run_until([&] { return is_waiting; }));
  client.run_for(1ms);
  job->kill(0);
  client.run_for(3s + 1ms);
  job.start();
  served::finish(client);
}

BOOST_AUTO_TEST_CASE(connecting_ends_in_time_and_tries_each_address) {
  served job;
  job.run_client([](runtime& rt) -> task<> {
    const time_point start = rt.now();
    check_error(co_await rt.connect("nowhere:1").result(), errc::peer_lost,
                "cannot connect to \"nowhere:1\"");
    BOOST_TEST((rt.now() - start >= 10s && rt.now() - start < 11s));
    check_error(co_await rt.connect("nowhere:1", options{.deadline = 1s}).result(), errc::timed_out,
                "connect");
    check_error(co_await rt.connect("a:1,").result(), errc::invalid_argument, "address is empty");
    BOOST_TEST((co_await rt.connect("nowhere:1, node7:7400")).is_connected());
  });
}

BOOST_AUTO_TEST_CASE(the_next_rank_listens_when_the_first_is_lost) {
  for (std::uint64_t seed = 0; seed < 10; ++seed) {
    served job{surviving(3, {}, seed)};
    for (const int victim : {0, 1}) {
      bool is_waiting = false;
      testing::cluster& client = job.begin_client([&](runtime& rt) -> task<> {
        const session open = co_await open_session(rt, 2);
        const std::uint64_t life = open.other.incarnation();
        const future<> held = rt.request(open.clerk, hold_atom::value);
        is_waiting = true;
        check_error(co_await held.result(), errc::peer_lost, "lost the server");
        BOOST_TEST(co_await rt.request<int>(co_await open.other.lookup("clerk 2"), 1) == 2);
        BOOST_TEST(open.other.incarnation() == life);
        BOOST_TEST((co_await open.other.status()).lost.back() == victim);
      });
      BOOST_REQUIRE(client.run_until([&] { return is_waiting; }));
      job->kill(victim);
      served::finish(client);
    }
    job.stop();
  }
}

BOOST_AUTO_TEST_CASE(the_loss_of_another_rank_fails_only_its_requests) {
  served job{surviving(3)};
  bool is_waiting = false;
  testing::cluster& client = job.begin_client([&](runtime& rt) -> task<> {
    const session open = co_await open_session(rt, 1);
    const future<std::string> ended = end_of(rt, open.clerk);
    const future<> held = rt.request(open.clerk, hold_atom::value);
    is_waiting = true;
    check_error(co_await held.result(), errc::peer_lost, "lost rank 1");
    BOOST_TEST(mentions(co_await ended, "lost rank 1"));
    check_error(co_await rt.request(open.clerk, 1).result(), errc::peer_lost, "lost rank 1");
    BOOST_TEST(open.other.is_connected());
  });
  BOOST_REQUIRE(client.run_until([&] { return is_waiting; }));
  client.run_for(1ms);
  job->kill(1);
  served::finish(client);
  job.stop();
}

BOOST_AUTO_TEST_CASE(a_post_that_a_lost_rank_has_not_handled_fails_its_client) {
  for (const bool is_lost_already : {false, true}) {
    served job{surviving(3)};
    testing::cluster& client = job.begin_client([&](runtime& rt) -> task<> {
      const session open = co_await open_session(rt, 1);
      job->pause(1);
      if (is_lost_already) co_await rt.sleep(1min);
      co_await rt.post(open.clerk, 1);
      co_await rt.sleep(1min);
    });
    check_error(client.wait(10min), errc::actor_error, "lost rank 1");
  }
}

BOOST_AUTO_TEST_CASE(a_drain_answers_what_was_accepted_and_no_more) {
  served job{{.ranks = 2}};
  bool is_waiting = false;
  config impatient;
  impatient.connect_timeout = 100ms;
  testing::cluster& client = job.begin_client(
      [&](runtime& rt) -> task<> {
        const session open = co_await open_session(rt, 1);
        const future<int> accepted = rt.request<int>(open.clerk, wait_atom::value, 3000);
        is_waiting = true;
        co_await rt.sleep(1s);
        check_error(co_await rt.request(open.clerk, 1).result(), errc::shutdown,
                    "server is stopping");
        check_error(co_await rt.connect(service_address).result(), errc::peer_lost,
                    "cannot connect");
        BOOST_TEST((co_await open.other.status()).ranks.at(0).is_draining);
        BOOST_TEST(co_await accepted == 3000);
        BOOST_TEST(mentions(co_await end_of(rt, open.clerk), "server is stopping"));
      },
      impatient);
  BOOST_REQUIRE(client.run_until([&] { return is_waiting; }));
  client.run_for(1ms);
  const time_point start = job->now();
  job.stop();
  BOOST_TEST((job->now() - start < 4s));
  served::finish(client);
}

BOOST_AUTO_TEST_CASE(a_drain_has_a_limit) {
  served job;
  testing::cluster& client = job.begin_client([&](runtime& rt) -> task<> {
    const session open = co_await open_session(rt);
    check_error(co_await rt.request(open.clerk, hold_atom::value).result(), errc::peer_lost,
                "server is stopping");
  });
  client.run_for(1s);
  const time_point start = job->now();
  job.stop();
  BOOST_TEST((job->now() - start >= 10s && job->now() - start < 12s));
  served::finish(client);
}

BOOST_AUTO_TEST_CASE(a_drain_that_drops_posts_fails_the_job) {
  int taken = 0;
  testing::cluster job{{.ranks = 1}};
  job.start([&](runtime& rt) -> task<int> {
    rt.publish("slow", rt.system().spawn(plodder, 10ms, &taken));
    co_await rt.listen(service_address);
    co_await rt.serve();
    co_return 0;
  });
  testing::cluster client{{.ranks = 1, .seed = 1}, job};
  client.start([](runtime& rt) -> task<int> {
    const server other = co_await rt.connect(service_address);
    const caf::actor slow = co_await other.lookup("slow");
    const std::string text = "x";
    for (int count = 0; count < 2000; ++count) co_await rt.post(slow, text);
    co_return 0;
  });
  job.run_for(100ms);
  job.at(0).stop_serving();
  check_error(job.wait(), errc::timed_out, "no actor took them within drain_timeout");
  BOOST_TEST(taken < 2000);
}

BOOST_AUTO_TEST_CASE(names_can_be_replaced_and_taken_away) {
  served job{{.ranks = 2}};
  job->run_for(1s);
  runtime& far = job->at(1);
  far.master().post([&] {
    far.publish("clerk 0", far.system().spawn(clerk));
    far.unpublish("clerk 1");
    check_throws([&] { far.publish(std::string(256, 'n'), far.system().spawn(clerk)); },
                 errc::invalid_argument, "not 256");
    check_throws([&] { far.publish("none", caf::actor{}); }, errc::invalid_argument, "null");
  });
  job->run_for(1s);
  const job_status seen = job.status();
  BOOST_REQUIRE(seen.published.size() == 1U);
  BOOST_TEST(seen.published[0].name == "clerk 0");
  BOOST_TEST(seen.published[0].rank == 1);
  job.stop();
}

BOOST_AUTO_TEST_CASE(a_taken_address_fails_on_every_rank) {
  served job;
  job->run_for(1s);
  job.run_client([](runtime& rt) -> task<> {
    check_error(co_await rt.serve().result(), errc::misuse, "after listen");
    check_error(co_await rt.listen(service_address).result(), errc::already_exists,
                "cannot listen at \"node7:7400\"");
    BOOST_TEST(co_await rt.listen("node8:1") == "node8:1");
    check_error(co_await rt.listen("node8:2").result(), errc::misuse, "twice");
    // It may be its own client.
    BOOST_TEST((co_await rt.connect("node8:1")).is_connected());
  });
}

BOOST_AUTO_TEST_CASE(a_run_with_clients_repeats) {
  const auto digest_of = [](std::uint64_t seed) {
    served job{{.ranks = 2, .seed = seed}};
    job.run_client([](runtime& rt) -> task<> {
      const session open = co_await open_session(rt, 1);
      for (int number = 0; number < 50; ++number) co_await rt.request(open.clerk, number);
    });
    job.stop();
    return job->digest();
  };
  BOOST_TEST(digest_of(1) == digest_of(1));
  BOOST_TEST(digest_of(1) != digest_of(2));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
