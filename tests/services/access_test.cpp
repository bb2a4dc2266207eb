// A client reaches only what was published or handed to it.

#include <random>

#include "services/forger.hpp"

namespace odeon::test {
namespace {

void check_record_refused(served& job, detail::lane which, std::uint32_t kind,
                          const std::vector<std::uint8_t>& body, std::string_view reason) {
  check_cut_off(job, reason, [&](runtime& rt, const session& open) -> task<> {
    forge(rt, open.other, which, kind,
          [&](detail::writer& out) { out.write(body.data(), body.size()); });
    co_return;
  });
}

}  // namespace

BOOST_AUTO_TEST_SUITE(client_access)

BOOST_AUTO_TEST_CASE(no_function_runs_for_a_client) {
  using enum detail::lane;
  served job{{.ranks = 2}};
  for (const detail::lane which : {calls, system, probe})
    check_record_refused(job, which, detail::first_lane_record, {}, "may not call functions");
  for (const std::uint32_t place : {1U, 2U, 3U})
    check_record_refused(job, direct, place << detail::call_place_shift | 3, {},
                         "may not call functions");
  job.run_client([](runtime& rt) -> task<> {
    const server other = co_await rt.connect(service_address);
    check_error(co_await rt.rpc(other.peer(), [] {}).result(), errc::invalid_argument, "no rank");
    check_error(co_await rt.spawn_on<clerk>(other.peer()).result(), errc::invalid_argument,
                "no rank");
  });
  job.stop();
}

BOOST_AUTO_TEST_CASE(an_actor_cannot_be_guessed) {
  served job{{.ranks = 2}};
  // Another client has many.
  testing::cluster& other = job.begin_client([](runtime& rt) -> task<> {
    const session open = co_await open_session(rt);
    std::vector<caf::actor> kept(30);
    for (caf::actor& each : kept)
      each = co_await rt.request<caf::actor>(open.clerk, caf::spawn_atom_v);
    co_await rt.sleep(1h);
  });
  other.run_for(1s);
  constexpr std::string_view unknown = "neither published nor handed out";
  for (std::uint8_t id = 0; id < 30; id = id == 0 ? 2 : id + 3) {
    check_record_refused(job, detail::lane::direct, detail::message_record, {id}, unknown);
    check_record_refused(job, detail::lane::direct, detail::watch_record, {id}, unknown);
    // As the sender of a message to its own clerk.
    check_record_refused(job, detail::lane::direct, detail::message_record, {1, 0, 2, id}, unknown);
  }
  check_record_refused(job, detail::lane::direct, detail::drop_record, {1, 9}, "more often");
  check_record_refused(job, detail::lane::direct, detail::link_record, {1}, "unknown kind");
}

BOOST_AUTO_TEST_CASE(a_tag_must_be_published) {
  bool was_heard = false;
  subscription secret;
  served job{{.ranks = 1}, [&](runtime& rt) -> task<> {
               secret =
                   rt.subscribe("own", on(rt.master(), [&](const auto&) { was_heard = true; }));
               co_return;
             }};
  check_cut_off(
      job, "tag that is not published",
      [](runtime& rt, const session& open) -> task<> {
        co_await rt.send(open.other.peer(), "own", 1);
      },
      true);
  check_cut_off(job, "tag that is not published", [](runtime& rt, const session& open) -> task<> {
    const channel way = co_await rt.open_channel(open.other.peer(), qos::ack{});
    static_cast<void>(co_await way.send("own", 1).result());
  });
  BOOST_TEST(!was_heard);
  secret = {};
}

BOOST_AUTO_TEST_CASE(a_client_cannot_end_an_actor) {
  served job{{.ranks = 2}};
  for (const int rank : {0, 1})
    job.run_client([rank](runtime& rt) -> task<> {
      const session open = co_await open_session(rt, rank);
      const caf::error reason = caf::exit_reason::kill;
      caf::anon_send_exit(open.clerk, caf::exit_reason::kill);
      forge_message(rt, open.other, plain(caf::exit_msg{nullptr, reason}));
      forge_message(rt, open.other, plain(caf::down_msg{nullptr, reason}));
      forge_message(rt, open.other, plain(reason));
      check_error(co_await rt.request(open.clerk, reason).result(), errc::refused,
                  "cannot send errors");
      // An answer to nothing.
      forge_message(
          rt, open.other,
          caf::make_mailbox_element(nullptr, caf::make_message_id(1).response_id(), {}, reason));
      // An actor that fails while it is linked.
      rt.system().spawn([&](caf::event_based_actor* self) {
        self->link_to(open.clerk);
        self->quit(reason);
      });
      co_await rt.sleep(1ms);
      BOOST_TEST(co_await rt.request<int>(open.clerk, 1) == 2);
    });
  // A message whose failure would go back to the actor itself goes to the client.
  for (const int rank : {0, 1}) {
    testing::cluster& client = job.begin_client([rank](runtime& rt) -> task<> {
      const session open = co_await open_session(rt, rank);
      const auto itself = caf::actor_cast<caf::strong_actor_ptr>(open.clerk);
      forge_message(rt, open.other,
                    caf::make_mailbox_element(itself, caf::make_message_id(), {}, 0.5));
      co_await rt.sleep(1ms);
    });
    check_error(client.wait(), errc::actor_error, "has no handler for the message (double)");
    job.run_client([rank](runtime& rt) -> task<> {
      const session open = co_await open_session(rt, rank);
      BOOST_TEST(co_await rt.request<int>(open.clerk, 1) == 2);
    });
  }
  check_cut_off(job, "names another's actor", [](runtime& rt, const session& open) -> task<> {
    const auto itself = caf::actor_cast<caf::strong_actor_ptr>(open.clerk);
    forge_message(rt, open.other,
                  caf::make_mailbox_element(itself, caf::make_message_id(1), {}, 1));
    co_return;
  });
  check_cut_off(job, "only be passed on", [](runtime& rt, const session& open) -> task<> {
    forge_message(rt, open.other,
                  caf::make_mailbox_element(nullptr, caf::make_message_id(), {nullptr}, 1));
    co_return;
  });
  job.stop();
}

BOOST_AUTO_TEST_CASE(a_server_cannot_end_a_clients_actor) {
  const auto ender = [](caf::event_based_actor* self) -> caf::behavior {
    return {[self](const caf::actor& victim) {
      const caf::exit_msg order{nullptr, caf::exit_reason::kill};
      self->send(victim, order);
      self->request(victim, 1ms, order).then([] {}, [](const caf::error&) {});
    }};
  };
  served job{{.ranks = 1}, [&](runtime& rt) -> task<> {
               rt.publish("ender", rt.system().spawn(ender));
               co_return;
             }};
  job.run_client([](runtime& rt) -> task<> {
    const session open = co_await open_session(rt);
    const caf::actor own = rt.system().spawn(clerk);
    co_await rt.request(co_await open.other.lookup("ender"), own);
    co_await rt.sleep(2ms);
    BOOST_TEST(co_await rt.request<int>(own, 1) == 2);
  });
}

BOOST_AUTO_TEST_CASE(a_link_brings_the_end_of_a_servers_actor) {
  served job;
  job.run_client([](runtime& rt) -> task<> {
    const session open = co_await open_session(rt);
    const caf::actor linked = rt.system().spawn([&](caf::event_based_actor* self) {
      self->link_to(open.clerk);
      return caf::behavior{[](int) {}};
    });
    co_await rt.request(linked, 1);
    co_await rt.post(open.clerk, quit_atom::value);
    BOOST_TEST(mentions(co_await end_of(rt, linked), "error"));
  });
}

BOOST_AUTO_TEST_CASE(the_jobs_memory_is_out_of_reach) {
  std::array<std::byte, 8> secret{};
  std::optional<fabric::region> region;
  served job{
      {.ranks = 1}, [&](runtime& rt) -> task<> {
        region =
            detail::actor_rank::of(rt.system()).net().endpoint().register_memory(secret).value();
        co_return;
      }};
  fabric::completion_queue outcomes;
  job.run_client([&](runtime& rt) -> task<> {
    const server other = co_await rt.connect(service_address);
    const detail::link_ref link = detail::actor_rank::of(rt.system()).net().to_peer(other.peer());
    const std::array<std::byte, 8> ones{std::byte{1}};
    link->endpoint()
        .put(link->route(), region->key(), 0, ones.data(), {.run = 8}, outcomes, nullptr)
        .value();
    co_await rt.sleep(1s);
    check_error(outcomes.pop().value().status, errc::invalid_argument, "");
  });
  BOOST_TEST((secret == std::array<std::byte, 8>{}));
  region.reset();
}

BOOST_AUTO_TEST_CASE(garbage_ends_only_its_own_link) {
  served job{{.ranks = 2}};
  std::mt19937 random{7};
  job.run_client([&](runtime& rt) -> task<> {
    const server other = co_await rt.connect(service_address);
    int links = 0;
    for (int round = 0, last = 0; round < 2000; ++round) {
      const caf::actor found = co_await other.lookup(round % 2 == 0 ? "clerk 0" : "clerk 1");
      links += std::exchange(last, other.peer()) != other.peer() ? 1 : 0;
      forge(rt, other, detail::lane::direct, static_cast<std::uint32_t>(random() % 12),
            [&](detail::writer& out) {
              for (auto count = random() % 12; count > 0; --count)
                out.write_byte(
                    static_cast<std::uint8_t>(random() % 4 == 0 ? random() : random() % 3));
            });
      co_await rt.sleep(100us);
    }
    BOOST_TEST(links > 1000);
  });
  job->run_for(2s);
  const job_status left = job.status();
  BOOST_TEST(left.ranks.at(0).peers.size() == 2U);
  BOOST_TEST(left.ranks.at(0).actors + left.ranks.at(1).actors == 2U);
  job.stop();
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::test
