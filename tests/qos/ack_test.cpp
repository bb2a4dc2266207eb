#include "qos/set_pair.hpp"

namespace odeon::qos::test {
namespace {

/// Loses the frames at those places, counted from now.
auto losing(std::vector<int> places) {
  return [places = std::move(places), seen = 0](fabric::bytes) mutable {
    return std::ranges::count(places, seen++) != 0;
  };
}

bool losing_all(fabric::bytes /*frame*/) {
  return true;
}

sender_statistics statistics_of(const set_pair& ends) {
  return ends.a.set.statistics(ends.here)->sender;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(acks)

BOOST_AUTO_TEST_CASE(only_an_ack_send_waits_for_the_peer) {
  for (const path way : every_path) {
    for (const bool is_ack : {false, true}) {
      set_pair ends{way};
      ends.open(is_ack ? attributes(ack{}) : attributes(noop{}));
      ends.send(0, 100).value();
      ends.run_for(ends.latency);
      BOOST_TEST(ends.a.count(kind::sent) == (is_ack ? 0U : 1U));
      ends.run_for(ends.latency);
      BOOST_TEST(static_cast<bool>(ends.a.outcome(0)));
    }
  }
}

BOOST_AUTO_TEST_CASE(the_window_counts_messages_and_bytes) {
  for (const ack& wanted : {ack{.window = 5}, ack{.window_bytes = 550}}) {
    set_pair ends{path::stream};
    ends.open(wanted);
    for (std::uint64_t i = 0; i < 100; ++i) ends.send(i, 100).value();
    ends.run_for(2 * ends.latency);
    BOOST_TEST(ends.b.count(kind::message) == 5U);
    ends.settle();
    BOOST_TEST(ends.b.labels() == numbers_below(100));
  }
}

BOOST_AUTO_TEST_CASE(an_answer_takes_the_ack_with_it) {
  set_pair ends{path::datagrams};
  ends.open(ack{});
  ends.b.on_event = [&](channel_event& each) {
    if (each.what == kind::message)
      ends.b.set.send(ends.there, 0, each.label, std::move(each.payload), ends.now()).value();
  };
  const std::size_t before = ends.b.frames;
  ends.send(0, 100).value();
  ends.settle();
  BOOST_TEST((ends.a.outcome(0) && ends.a.labels().size() == 1 && ends.b.frames == before + 1));
}

BOOST_AUTO_TEST_CASE(a_gap_is_filled_alone_and_with_no_timeout) {
  set_pair ends{path::datagrams};
  ends.open(ack{});
  ends.a.loses = losing({3, 4, 9});
  for (std::uint64_t i = 0; i < 30; ++i) ends.send(i, 1000).value();
  ends.settle();
  BOOST_TEST(ends.b.labels() == numbers_below(30));
  BOOST_TEST((statistics_of(ends).resent == 3 && statistics_of(ends).timeouts == 0));
  BOOST_TEST(statistics_of(ends).congestion_window < 32U);
}

BOOST_AUTO_TEST_CASE(the_last_message_of_a_burst_or_its_ack_is_lost) {
  for (const bool loses_ack : {false, true}) {
    set_pair ends{path::both};
    ends.open(ack{});
    (loses_ack ? ends.b : ends.a).loses = losing({loses_ack ? 0 : 2});
    for (std::uint64_t i = 0; i < 4; ++i) ends.send(i, 1000).value();
    ends.settle();
    BOOST_TEST(ends.b.labels() == numbers_below(4));
    BOOST_TEST((ends.a.count(kind::sent) == 4 && ends.a.outcome(3)));
    BOOST_TEST((statistics_of(ends).timeouts == 1 && statistics_of(ends).resent == 1));
  }
}

BOOST_AUTO_TEST_CASE(late_duplicates_and_acks_for_a_closed_channel_are_ignored) {
  set_pair ends{path::datagrams};
  std::vector<std::pair<set_end*, blob>> copies;
  const auto copying_for = [&](set_end& to) {
    return [&](fabric::bytes frame) {
      copies.emplace_back(&to, blob{frame.begin(), frame.end()});
      return false;
    };
  };
  ends.a.loses = copying_for(ends.b);
  ends.b.loses = copying_for(ends.a);
  const auto replay_changes_nothing = [&] {
    const std::size_t before = ends.a.log.size() + ends.b.log.size();
    for (const auto& [to, frame] : copies) to->set.read(frame, ends.now()).value();
    ends.settle();
    return ends.a.log.size() + ends.b.log.size() == before;
  };
  ends.open(ack{});
  for (std::uint64_t i = 0; i < 300; ++i) ends.send(i, 1000).value();
  ends.settle();
  BOOST_TEST(replay_changes_nothing());
  ends.a.set.close(ends.here);
  ends.settle();
  BOOST_TEST(replay_changes_nothing());
  ends.open(ack{});
  BOOST_TEST(replay_changes_nothing());
  ends.send(300, 10).value();
  ends.settle();
  BOOST_TEST(ends.b.labels() == numbers_below(301));
}

BOOST_AUTO_TEST_CASE(the_timeout_follows_the_round_trip_and_backs_off) {
  set_pair ends{path::both};
  ends.latency = 20ms;
  ends.open(ack{});
  for (std::uint64_t i = 0; i < 20; ++i) {
    ends.send(i, 10).value();
    ends.settle();
  }
  BOOST_TEST((statistics_of(ends).round_trip == 40ms));
  // Only the first message can have been sent again, before a round trip was known.
  BOOST_TEST(statistics_of(ends).resent <= 3U);

  std::vector<time_point> tries;
  ends.a.loses = [&](fabric::bytes) { return tries.emplace_back(ends.now()) != never; };
  ends.send(20, 10).value();
  ends.run_for(5s);
  BOOST_TEST_REQUIRE((tries.size() > 5 && tries.size() < 15));
  BOOST_TEST((tries[1] - tries[0] > 40ms && tries[2] - tries[1] == 2 * (tries[1] - tries[0])));
  ends.a.loses = nullptr;
  ends.settle();
  BOOST_TEST(ends.b.labels() == numbers_below(21));
}

BOOST_AUTO_TEST_CASE(the_congestion_window_grows_and_loss_cuts_it_to_a_floor) {
  set_pair ends{path::both, draw_seed()};
  ends.open(ack{});
  for (std::uint64_t i = 0; i < 1000; ++i) ends.send(i, 1300).value();
  ends.settle();
  const std::uint64_t grown = statistics_of(ends).congestion_window;
  BOOST_TEST(grown > 256U);
  ends.a.loses = losing({0});
  for (std::uint64_t i = 1000; i < 1010; ++i) ends.send(i, 1300).value();
  ends.settle();
  BOOST_TEST(statistics_of(ends).congestion_window == grown * 7 / 10);
  ends.a.loses = [seen = 0](fabric::bytes) mutable { return ++seen % 7 == 0; };
  for (std::uint64_t i = 1010; i < 6000; ++i) ends.send(i, 1300).value();
  ends.settle();
  const std::uint64_t cut = statistics_of(ends).congestion_window;
  BOOST_TEST((cut >= 16 && cut < 20), cut);
}

BOOST_AUTO_TEST_CASE(a_send_with_no_retries_left_fails_and_the_channel_goes_on) {
  for (const std::int64_t retries : {0, 2}) {
    set_pair ends{path::both};
    ends.open(ack{.retries = retries});
    std::int64_t tries = 0;
    ends.a.loses = [&](fabric::bytes frame) { return frame.size() > 1000 && ++tries != 0; };
    ends.send(9, 1200).value();
    ends.turn();
    ends.send(0, 10).value();
    ends.settle();
    BOOST_TEST(failed_with(ends.a.outcome(9), errc::timed_out, "delivery is unknown"));
    BOOST_TEST(tries == retries + 1);
    BOOST_TEST((ends.a.outcome(0) && ends.b.labels() == numbers_below(1)));
  }
}

BOOST_AUTO_TEST_CASE(a_send_may_fail_though_its_message_arrived) {
  for (const ack& wanted : {ack{.retries = 1}, ack{.deadline = 1s}}) {
    set_pair ends{path::datagrams};
    ends.open(wanted);
    ends.b.loses = losing_all;
    ends.send(0, 10).value();
    ends.run_for(2s);
    BOOST_TEST(failed_with(ends.a.outcome(0), errc::timed_out, "delivery is unknown"));
    ends.b.loses = nullptr;
    ends.send(1, 10).value();
    ends.settle();
    BOOST_TEST((ends.a.outcome(1) && ends.b.labels() == numbers_below(2)));
  }
}

BOOST_AUTO_TEST_CASE(an_ack_may_wait_for_the_handler) {
  for (const path way : every_path) {
    set_pair ends{way};
    ends.open(ack{.retries = 0, .after_handler = true});
    ends.b.consumes = false;
    for (std::uint64_t i = 0; i < 100; ++i) ends.send(i, 10).value();
    ends.run_for(1min);
    const auto messages = ends.b.all(kind::message);
    BOOST_TEST_REQUIRE((messages.size() == 100 && ends.a.count(kind::sent) == 0));
    // More are refused than one ACK can name.
    for (std::uint64_t i = 100; i-- > 0;)
      ends.b.set.handled(ends.there, messages[i]->token, i % 2 == 0);
    ends.settle();
    for (std::uint64_t i = 0; i < 100; i += 2)
      BOOST_TEST((ends.a.outcome(i) && failed_with(ends.a.outcome(i + 1), errc::refused)));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::qos::test
