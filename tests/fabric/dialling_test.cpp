#include <array>
#include <future>

#include "fabric/clients_bed.hpp"
#include "odeon/fabric/host_port.hpp"

namespace odeon::fabric::test {

BOOST_AUTO_TEST_SUITE(dialling)

BOOST_AUTO_TEST_CASE(host_and_port_resolve_to_numbers) {
  BOOST_TEST(resolve("127.0.0.1:7400").value() == std::vector<std::string>{"127.0.0.1:7400"});
  BOOST_TEST(resolve("[0:0::1]:0").value() == std::vector<std::string>{"[::1]:0"});
  BOOST_TEST(resolve("localhost:65535").value().front() == "127.0.0.1:65535");
  const std::array<std::pair<const char*, const char*>, 10> bad{{{"", "port is missing"},
                                                                 {"localhost", "port is missing"},
                                                                 {"localhost:", "port is missing"},
                                                                 {"[::1]", "port is missing"},
                                                                 {":7400", "host is missing"},
                                                                 {"::1:7400", "brackets"},
                                                                 {"localhost:65536", "0 to 65535"},
                                                                 {"localhost:-1", "0 to 65535"},
                                                                 {"localhost:http", "0 to 65535"},
                                                                 {"localhost:1 ", "0 to 65535"}}};
  for (const auto& [text, why] : bad)
    BOOST_TEST(failed_with(resolve(text), errc::invalid_argument, why), text);
}

BOOST_AUTO_TEST_CASE(only_numeric_loopback_addresses_are_loopback) {
  for (const char* text : {"127.0.0.1:1", "127.9.9.9:0", "[::1]:1", "[::ffff:127.0.0.1]:1"})
    BOOST_TEST(is_loopback(text), text);
  for (const char* text : {"0.0.0.0:1", "[::]:1", "192.0.2.1:1", "[::ffff:192.0.2.127]:1",
                           "localhost:1", "127.0.0.1", "127.0.0.1.example:1"})
    BOOST_TEST(!is_loopback(text), text);
}

ODEON_DIAL_CONTRACT(a_caller_is_announced_to_each_subscription_before_its_message) {
  front_bed bed{kind};
  completion_queue& second = bed.new_queue();
  bed.front.subscribe(8, second, &second);
  endpoint& client = bed.open();
  const peer_id server = client.dial(bed.name).value();
  client.post(server, 7, pattern(8)).value();

  const completion news = bed.next(bed.inbox);
  BOOST_TEST((news.kind == event::accepted && news.tag == 7 && news.status));
  const completion message = bed.next(bed.inbox);
  BOOST_TEST((message.peer == news.peer && is_pattern(message.data.view(), 8)));
  const completion same = bed.next(second);
  BOOST_TEST((same.kind == event::accepted && same.peer == news.peer && same.context == &second));

  BOOST_TEST(client.origin_of(server) == bed.name);
  BOOST_TEST(!bed.front.origin_of(news.peer).empty());
  BOOST_TEST(is_loopback(bed.front.origin_of(news.peer)) == (kind == "tcp"));
  BOOST_TEST(bed.front.origin_of(news.peer + 1).empty());
  // On sim the address names the peer that was dialled, and tcp knows no addresses.
  const result<peer_id> added = client.add_peer(bed.front.address());
  BOOST_TEST((kind == "sim" ? added.value() == server : failed_with(added, errc::unavailable)));
}

ODEON_DIAL_CONTRACT(a_name_has_one_listener_until_that_stops_or_closes) {
  front_bed bed{kind};
  const front_bed::visitor early = bed.dial();
  endpoint& rival = bed.open();
  BOOST_TEST(!bed.name.ends_with(":0"));
  BOOST_TEST(failed_with(rival.listen(bed.name), errc::already_exists, "in use"));
  BOOST_TEST(failed_with(rival.listen("127.0.0.1"), errc::invalid_argument, "port"));
  BOOST_TEST(failed_with(rival.dial("127.0.0.1:x"), errc::invalid_argument, "port"));
  BOOST_TEST(failed_with(bed.front.listen("127.0.0.1:0"), errc::already_exists, "already"));

  bed.front.stop_listening();
  BOOST_TEST(rival.listen(bed.name).value() == bed.name);
  bed.chat(early);
  rival.close();
  BOOST_TEST(failed_with(rival.listen(bed.name), errc::shutdown));
  BOOST_TEST(bed.front.listen(bed.name).value() == bed.name);
  bed.chat(bed.dial());
}

BOOST_AUTO_TEST_CASE(nobody_answers_at_a_free_name_on_sim) {
  front_bed bed{"sim"};
  BOOST_TEST(failed_with(bed.open().dial("node7:7400"), errc::peer_lost, "connection refused"));

  // The call is still on its way when the listener stops.
  endpoint& late = bed.open();
  completion_queue& theirs = bed.new_queue();
  late.subscribe(7, theirs);
  const peer_id server = late.dial(bed.name).value();
  BOOST_TEST(failed_with(late.dial(bed.name), errc::misuse, "only once"));
  late.post(server, 7, pattern(8)).value();
  bed.front.stop_listening();
  BOOST_TEST(failed_with(bed.loss_of(server, theirs), errc::peer_lost));
  BOOST_TEST(bed.inbox.empty());
}

BOOST_AUTO_TEST_CASE(other_transports_do_not_listen) {
  for (const char* kind : {"shm", lossy_sim}) {
    two_ends ends{kind};
    BOOST_TEST(failed_with(ends.a.listen("127.0.0.1:0"), errc::unavailable, "tcp"));
    BOOST_TEST(ends.a.origin_of(ends.to_b).empty());
  }
}

ODEON_DIAL_CONTRACT(each_way_to_leave_shows_at_the_other_end_before_any_message) {
  const std::array<void (*)(endpoint&, peer_id), 3> ways{
      [](endpoint& here, peer_id peer) { here.drop(peer, "enough"); },
      [](endpoint& here, peer_id peer) { here.forget(peer); },
      [](endpoint& here, peer_id /*peer*/) { here.close(); }};
  for (const auto leave : ways) {
    front_bed bed{kind};
    const front_bed::visitor first = bed.dial();
    leave(first.here, first.to_front);
    BOOST_TEST(failed_with(bed.loss_of(first.number, bed.inbox), errc::peer_lost, "gone"));
    const front_bed::visitor second = bed.dial();
    leave(bed.front, second.number);
    BOOST_TEST(failed_with(bed.loss_of(second.to_front, second.inbox), errc::peer_lost, "gone"));
  }
}

ODEON_DIAL_CONTRACT(a_refusal_arrives_before_the_loss_although_input_was_unread) {
  front_bed bed{kind};
  const front_bed::visitor caller = bed.dial();
  for (int i = 0; i < 10; ++i) caller.here.post(caller.to_front, 7, pattern(kib)).value();
  bed.front.post(caller.number, 7, pattern(300)).value();
  bed.front.forget(caller.number);
  for (int i = 0; i < 10; ++i) caller.here.post(caller.to_front, 7, pattern(kib)).value();

  BOOST_TEST(is_pattern(bed.next(caller.inbox).data.view(), 300));
  BOOST_TEST(failed_with(bed.loss_of(caller.to_front, caller.inbox), errc::peer_lost));
  BOOST_TEST(bed.inbox.empty());
}

BOOST_AUTO_TEST_CASE(one_wait_serves_several_endpoints) {
  two_ends near{"shm"};
  two_ends far{"tcp"};
  near.a.subscribe(7, near.inbox);
  far.a.subscribe(7, far.inbox);
  const std::array others{&far.a};
  std::atomic<int> wakes{0};
  const std::array<std::function<void()>, 3> stirs{
      [&] { near.b.post(near.to_a, 7, bytes{}).value(); },
      [&] { far.b.post(far.to_a, 7, bytes{}).value(); },
      [&] { (++wakes % 2 == 0 ? near : far).a.wake(); }};
  const auto events = [&] {
    return near.inbox.size() + far.inbox.size() + static_cast<std::size_t>(wakes);
  };
  const time_point deadline = real_clock{}.now() + patience;
  for (std::size_t round = 0; round < 150; ++round) {
    auto other = std::async(std::launch::async, stirs.at(round % stirs.size()));
    while (events() == round) {
      const bool moved = near.a.progress();
      if (!far.a.progress() && !moved) near.a.wait(deadline - real_clock{}.now(), others);
      BOOST_TEST_REQUIRE((real_clock{}.now() < deadline), "the sleeper was never woken");
    }
    other.get();
  }

  // Endpoints that did not sleep would come round many thousand times.
  int rounds = 0;
  const time_point end = real_clock{}.now() + std::chrono::milliseconds{50};
  for (; real_clock{}.now() < end; ++rounds)
    if (!near.a.progress() && !far.a.progress()) near.a.wait(end - real_clock{}.now(), others);
  BOOST_TEST(rounds < 50);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
