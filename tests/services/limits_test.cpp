// Each limit on a client, and that no client holds up another.

#include "services/forger.hpp"

namespace odeon::test {
namespace {

testing::cluster_options tight(int ranks = 1) {
  testing::cluster_options options{.ranks = ranks};
  options.settings.max_clients = 3;
  options.settings.client_message = 32 << 10;
  options.settings.client_queue = 128 << 10;
  return options;
}

/// It takes no message but the answer that it waits for, so all others keep their credit.
caf::behavior hoarder(caf::stateful_actor<clerk_state>* self) {
  self->set_default_handler(caf::skip);
  return {
      [](int number) { return number + 1; },
      [self](hold_atom) { return self->state.held.emplace_back(self->make_response_promise()); }};
}

task<> publish_hoarder(runtime& rt) {
  rt.publish("clerk 0", rt.system().spawn(hoarder));
  co_return;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(client_limits)

BOOST_AUTO_TEST_CASE(one_client_too_many_is_refused_at_once) {
  served job{tight()};
  job.run_client([](runtime& rt) -> task<> {
    std::vector<server> admitted;
    while (admitted.size() < 3) admitted.push_back(co_await rt.connect(service_address));
    const time_point start = rt.now();
    check_error(co_await rt.connect(service_address).result(), errc::overloaded, "max_clients (3)");
    BOOST_TEST((rt.now() - start < 10ms));
    admitted.back().close();
    co_await rt.sleep(10ms);
    const server next = co_await rt.connect(service_address);
    const rank_totals totals = (co_await next.status()).ranks.at(0).totals;
    BOOST_TEST(totals.clients_accepted == 4U);
    BOOST_TEST(totals.clients_refused == 1U);
  });
}

BOOST_AUTO_TEST_CASE(a_message_has_a_largest_size) {
  served job{tight(2)};
  const std::string large(33 << 10, 'x');
  for (const int rank : {0, 1})
    job.run_client([&](runtime& rt) -> task<> {
      const session open = co_await open_session(rt, rank);
      check_error(co_await rt.request(open.clerk, echo_atom::value, large).result(),
                  errc::too_large, "client_message, which is 32768");
      check_error(
          co_await rt.request(open.clerk, caf::get_atom_v, std::uint64_t{33 << 10}).result(),
          errc::too_large, "client_message");
      const std::string fits(31 << 10, 'x');
      BOOST_TEST((co_await rt.request<std::string>(open.clerk, echo_atom::value, fits) == fits));
      BOOST_TEST((co_await open.other.status()).ranks.at(0).open_requests == 0U);
    });
  check_cut_off(job, "client_message is 32768", [&](runtime& rt, const session& open) -> task<> {
    forge_message(rt, open.other, plain(echo_atom::value, large));
    co_return;
  });
  job.stop();
}

BOOST_AUTO_TEST_CASE(values_nest_only_so_deep) {
  served job;
  check_cut_off(job, "nested more than 500 deep", [&](runtime& rt, const session& open) -> task<> {
    forge(rt, open.other, detail::lane::direct, detail::message_record, [](detail::writer& out) {
      // The actor, and no id, sender or stages. Then messages that each hold one message.
      for (const int field : {1, 0, 0, 0}) out.write_size(static_cast<std::uint64_t>(field));
      for (int depth = 0; depth < 100'000; ++depth) {
        out.write_size(1);
        out.write_byte(caf::type_nr<caf::message>::value);
      }
    });
    co_return;
  });
}

BOOST_AUTO_TEST_CASE(a_client_is_stopped_at_its_queue) {
  served job{tight(), publish_hoarder};
  const std::string part(10 << 10, 'x');
  job.run_client([&](runtime& rt) -> task<> {
    const session open = co_await open_session(rt);
    for (int count = 0; count < 13; ++count)
      rt.request(open.clerk, part, on(rt.master(), [](const result<>&) {}));
    check_error(co_await rt.request(open.clerk, part).result(), errc::overloaded,
                "client_queue is 131072");
    BOOST_TEST(open.other.is_connected());
  });
}

BOOST_AUTO_TEST_CASE(a_client_that_ignores_its_queue_is_cut_off) {
  served job{tight(), publish_hoarder};
  const std::string part(10 << 10, 'x');
  check_cut_off(
      job, "the client floods",
      [&](runtime& rt, const session& open) -> task<> {
        for (int count = 0; count < 30; ++count) forge_message(rt, open.other, plain(part));
        co_return;
      },
      true);
}

BOOST_AUTO_TEST_CASE(a_channel_is_no_way_round_the_queue) {
  served job{tight(), publish_hoarder};
  const std::string part(10 << 10, 'x');
  check_cut_off(
      job, "the client floods",
      [&](runtime& rt, const session& open) -> task<> {
        const channel way = co_await rt.open_channel(open.other.peer(), qos::ack{});
        for (int count = 0; count < 30; ++count)
          static_cast<void>(co_await way.send(open.clerk, part).result());
      },
      true);
}

BOOST_AUTO_TEST_CASE(a_client_that_does_not_read_is_cut_off_and_holds_nobody_up) {
  for (const int rank : {0, 1}) {
    served job{tight(2)};
    bool has_asked = false;
    testing::cluster& slow = job.begin_client([&](runtime& rt) -> task<> {
      const session open = co_await open_session(rt, rank);
      co_await rt.sleep(1ms);
      const future<> held = rt.request(open.clerk, hold_atom::value);
      for (int count = 0; count < 100; ++count)
        rt.request(open.clerk, caf::get_atom_v, std::uint64_t{20'000},
                   on(rt.master(), [](const result<>&) {}));
      rt.progress(progress_level::network);
      has_asked = true;
      check_error(co_await held.result(), errc::peer_lost, "the client is too slow");
    });
    BOOST_REQUIRE(slow.run_until([&] { return has_asked; }));
    slow.pause(0);
    const time_point start = job->now();
    job.run_client([rank](runtime& rt) -> task<> {
      const session open = co_await open_session(rt, rank);
      for (int number = 0; number < 100; ++number) co_await rt.request(open.clerk, number);
    });
    BOOST_TEST((job->now() - start < 100ms));
    slow.resume(0);
    served::finish(slow);
  }
}

BOOST_AUTO_TEST_CASE(a_flood_puts_few_messages_ahead_of_another_clients) {
  int taken = 0;
  served job{{.ranks = 1}, publish_plodder(100us, taken)};
  job.run_client([](runtime& rt) -> task<> {
    const server other = co_await rt.connect(service_address);
    const caf::actor slow = co_await other.lookup("slow");
    for (int count = 0; count < 3000; ++count) forge_message(rt, other, plain(std::string{}));
  });
  job.run_client([&](runtime& rt) -> task<> {
    const server other = co_await rt.connect(service_address);
    const caf::actor slow = co_await other.lookup("slow");
    const int before = taken;
    BOOST_TEST(before < 1000);
    BOOST_TEST(co_await rt.request<int>(slow, "") - before <= 260);
  });
  job->run_for(1s);
  BOOST_TEST(taken == 3001);
}

BOOST_AUTO_TEST_CASE(what_departed_clients_have_left_takes_their_places) {
  int taken = 0;
  served job{tight(), publish_plodder(100ms, taken)};
  job.run_client([](runtime& rt) -> task<> {
    const std::string text(8000, 'x');
    int rounds = 0;
    for (; rounds < 100; ++rounds) {
      const result<server> other = co_await rt.connect(service_address).result();
      if (!other) break;
      const caf::actor slow = co_await other->lookup("slow");
      // An honest client would wait for them.
      for (int count = 0; count < 7; ++count) forge_message(rt, *other, plain(text));
      other->close();
      co_await rt.sleep(5ms);
    }
    // Three queues of 128 KiB.
    BOOST_TEST(rounds == 7);
    co_await rt.sleep(10s);
    BOOST_TEST((co_await rt.connect(service_address)).is_connected());
  });
  BOOST_TEST(taken == 49);
}

BOOST_AUTO_TEST_CASE(a_message_cannot_swell_when_it_is_read) {
  served job{tight()};
  job.run_client([](runtime& rt) -> task<> {
    const session open = co_await open_session(rt);
    const std::vector<std::string> nothings(2000);
    check_error(co_await rt.request(open.clerk, nothings).result(), errc::too_large,
                "take more memory");
    BOOST_TEST(co_await rt.request<int>(open.clerk, 1) == 2);
  });
}

BOOST_AUTO_TEST_CASE(a_client_cannot_leave_ever_more_requests_unanswered) {
  served job;
  job.run_client([](runtime& rt) -> task<> {
    const session open = co_await open_session(rt);
    const caf::actor mute = rt.system().spawn([](caf::event_based_actor* self) {
      return caf::behavior{[self](int) { return self->make_response_promise(); }};
    });
    co_await rt.request(open.clerk, caf::ping_atom_v, mute,
                        static_cast<int>(detail::external_peer::most_requests));
    BOOST_TEST(co_await rt.request<int>(open.clerk, caf::get_atom_v) == 0);
    co_await rt.request(open.clerk, caf::ping_atom_v, mute, 3);
    co_await rt.sleep(1ms);
    BOOST_TEST(co_await rt.request<int>(open.clerk, caf::get_atom_v) == 3);
  });
}

BOOST_AUTO_TEST_CASE(an_actor_that_skips_many_messages_still_gets_the_rest) {
  served job{{.ranks = 1}, publish_hoarder};
  testing::cluster& client = job.begin_client([](runtime& rt) -> task<> {
    const session open = co_await open_session(rt);
    for (int count = 0; count < 1000; ++count) co_await rt.post(open.clerk, 0.5);
    BOOST_TEST(co_await rt.request<int>(open.clerk, 1) == 2);
  });
  check_error(client.wait(10min), errc::timed_out, "has not taken the last messages");
}

BOOST_AUTO_TEST_CASE(open_requests_channels_offers_and_actors_are_counted) {
  using detail::external_peer;
  served job;
  job.run_client([](runtime& rt) -> task<> {
    const session open = co_await open_session(rt);
    for (std::size_t count = 0; count < external_peer::most_requests; ++count)
      rt.request(open.clerk, hold_atom::value, on(rt.master(), [](const result<>&) {}));
    check_error(co_await rt.request(open.clerk, 1).result(), errc::overloaded, "65536 requests");

    std::vector<channel> ways;
    while (ways.size() < external_peer::most_channels)
      ways.push_back(co_await rt.open_channel(open.other.peer(), qos::ack{}));
    BOOST_TEST(!co_await rt.open_channel(open.other.peer(), qos::ack{}).result());
  });
  const std::array<int, 1> data{};
  check_cut_off(
      job, "more than 1024 transfers",
      [&](runtime& rt, const session& open) -> task<> {
        for (std::size_t count = 0; count <= external_peer::most_offers; ++count)
          static_cast<void>(rt.send_bulk(open.other.peer(), 1, data));
        co_return;
      },
      true);
  check_cut_off(job, "65536 actors", [&](runtime& rt, const session& open) -> task<> {
    forge(rt, open.other, detail::lane::direct, detail::message_record, [](detail::writer& out) {
      // The actor, no id and no sender, and then its own actors as stages.
      for (const int field : {1, 0, 0, 70'000}) out.write_size(static_cast<std::uint64_t>(field));
      for (std::uint64_t id = 10; id < 70'010; ++id) {
        out.write_byte(1);
        out.write_size(id);
      }
    });
    co_return;
  });
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
