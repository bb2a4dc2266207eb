#include "qos/set_pair.hpp"

namespace odeon::qos::test {

BOOST_AUTO_TEST_SUITE(life)

ODEON_CHANNEL_CONTRACT(opening_swaps_numbers_and_both_ends_send) {
  // So that the two ends' numbers differ.
  ends.b.set.open(noop{}).value();
  wanted.values["priority"] = 3;
  ends.here = ends.a.set.open(wanted, 77).value();
  ends.send(1, 100).value();
  BOOST_TEST((!ends.a.set.is_idle() && !ends.a.set.is_stalled()));
  ends.settle();
  const channel_event& accepted = *ends.b.all(kind::accepted).at(0);
  ends.there = accepted.channel;
  BOOST_TEST((accepted.label == 77 && ends.there != ends.here));
  BOOST_TEST((*ends.b.set.settings(ends.there) == ends.types_of_a.check(wanted).value()));
  BOOST_TEST(ends.b.all(kind::message).at(0)->channel == ends.there);

  ends.b.set.send(ends.there, 2, 2, pattern(ends.pool, 100, 2), ends.now()).value();
  ends.settle();
  BOOST_TEST(ends.a.all(kind::message).at(0)->channel == ends.here);
  BOOST_TEST(
      (ends.a.outcome(1) && ends.b.outcome(2) && ends.a.set.is_idle() && ends.b.set.is_idle()));
}

BOOST_AUTO_TEST_CASE(the_peer_may_refuse_with_a_reason) {
  for (const path way : every_path) {
    channel_set_options strict = options_for(way);
    strict.admit = [](const attributes& settings, std::uint64_t purpose) -> result<> {
      if (purpose == 1 && settings.values.at("window") == 8) return {};
      return error{errc::refused, "not\ttoday"};
    };
    set_pair ends{options_for(way), strict};
    ends.here = ends.a.set.open(ack{.window = 8}).value();
    ends.send(1, 10).value();
    ends.settle();
    BOOST_TEST_REQUIRE(ends.a.log.size() == 3U);
    BOOST_TEST(failed_with(ends.a.all(kind::opened).at(0)->status, errc::refused, "not?today"));
    BOOST_TEST(failed_with(ends.a.outcome(1), errc::refused, "it never left"));
    BOOST_TEST((ends.a.log.back().what == kind::closed && ends.b.log.empty()));

    ends.a.set.open(ack{.window = 8}, 1).value();
    ends.settle();
    BOOST_TEST((ends.a.log.back().what == kind::opened && ends.a.log.back().status));
  }
}

BOOST_AUTO_TEST_CASE(channels_are_limited_and_closing_makes_room) {
  set_pair ends{{.max_channels = 3}, {.max_channels = 2}};
  ends.open(noop{});
  ends.open(ack{});
  ends.a.set.open(noop{}).value();
  BOOST_TEST(failed_with(ends.a.set.open(noop{}), errc::overloaded, "limit of 3 channels"));
  ends.settle();
  BOOST_TEST(failed_with(ends.a.all(kind::opened).at(2)->status, errc::refused, "limit of 2"));
  for (int round = 0; round < 100; ++round) {
    const channel_id old = ends.here;
    ends.a.set.close(old);
    ends.settle();
    ends.open(ack{});
    BOOST_TEST((ends.here > old && ends.a.set.settings(old) == nullptr));
  }
}

BOOST_AUTO_TEST_CASE(spare_channels_are_for_those_with_a_purpose) {
  const channel_set_options tight{.max_channels = 1, .spare_channels = 1};
  set_pair ends{tight, tight};
  ends.open(noop{});
  BOOST_TEST(failed_with(ends.a.set.open(noop{}), errc::overloaded));
  ends.a.set.open(noop{}, 7).value();
  ends.settle();
  BOOST_TEST(ends.b.count(kind::accepted) == 2U);
  BOOST_TEST(failed_with(ends.a.set.open(noop{}, 7), errc::overloaded));
}

ODEON_CHANNEL_CONTRACT(closing_drains_both_directions) {
  ends.open(wanted);
  for (std::uint64_t i = 0; i < 300; ++i) {
    ends.send(i, 1000).value();
    ends.b.set.send(ends.there, i, i, pattern(ends.pool, 3000, i), ends.now()).value();
  }
  ends.a.set.close(ends.here);
  BOOST_TEST(failed_with(ends.send(300, 1), errc::shutdown, "closing"));
  ends.settle();
  for (set_end* each : {&ends.a, &ends.b}) {
    BOOST_TEST(each->labels() == numbers_below(300));
    BOOST_TEST((each->count(kind::sent) == 300 && each->count(kind::closed) == 1));
    BOOST_TEST((each->log.back().what == kind::closed && each->log.back().status));
    BOOST_TEST((each->set.is_idle() && each->set.take_events().empty()));
  }
  BOOST_TEST((!ends.a.set.statistics(ends.here) && !ends.b.set.statistics(ends.there)));
  BOOST_TEST(failed_with(ends.send(300, 1), errc::shutdown, "closed"));
  BOOST_TEST(failed_with(ends.a.set.send(9, 0, 0, {}, ends.now()), errc::invalid_argument));
}

BOOST_AUTO_TEST_CASE(handshakes_survive_the_loss_of_any_two_frames_and_repeats) {
  for (int first = 0; first < 12; ++first) {
    for (int second = first; second < 12; ++second) {
      set_pair ends{path::datagrams};
      ends.faults.duplicate = 1;
      int seen = -1;
      ends.a.loses =
          ends.b.loses = [&](fabric::bytes) { return ++seen == first || seen == second; };
      ends.here = ends.a.set.open(ack{}).value();
      ends.send(0, 2000).value();
      ends.a.set.close(ends.here);
      ends.settle();
      BOOST_TEST((ends.a.log.size() == 3 && ends.a.outcome(0) && ends.a.log.back().status));
      BOOST_TEST((ends.b.log.size() == 3 && ends.b.labels().size() == 1));
      BOOST_TEST((ends.a.set.is_idle() && ends.b.set.is_idle()));
    }
  }
}

ODEON_CHANNEL_CONTRACT(failing_all_completes_each_operation_once) {
  wanted.values["credit"] = 10'000;
  ends.open(wanted);
  for (std::uint64_t i = 0; i < 20; ++i) ends.send(i, 2000).value();
  ends.turn();
  ends.a.set.close(ends.here);
  ends.a.set.open(wanted).value();
  ends.a.set.fail_all({errc::peer_lost, "it has gone"});
  ends.a.set.fail_all({errc::shutdown, "too late"});
  ends.run_for(1s);
  for (std::uint64_t i = 5; i < 20; ++i)
    BOOST_TEST(failed_with(ends.a.outcome(i), errc::peer_lost, "it has gone; it never left"));
  BOOST_TEST((wanted.type == "noop" ||
              failed_with(ends.a.outcome(0), errc::peer_lost, "delivery is unknown")));
  BOOST_TEST(failed_with(ends.a.all(kind::opened).at(1)->status, errc::peer_lost));
  BOOST_TEST((ends.a.count(kind::sent) == 20 && ends.a.count(kind::closed) == 2));
  BOOST_TEST(failed_with(ends.a.all(kind::closed).at(0)->status, errc::peer_lost, "the peer"));
  BOOST_TEST(failed_with(ends.send(20, 1), errc::peer_lost));
  BOOST_TEST(failed_with(ends.a.set.open(wanted), errc::peer_lost));
  BOOST_TEST((ends.a.set.is_idle() && ends.a.set.due() == never));
}

BOOST_AUTO_TEST_CASE(a_damaged_frame_is_an_error_or_harmless) {
  std::mt19937_64 random{draw_seed()};
  std::size_t errors = 0;
  for (int round = 0; round < 3000; ++round) {
    set_pair ends{path::datagrams};
    std::vector<blob> frames;
    ends.a.loses = [&](fabric::bytes frame) {
      return frames.emplace_back(frame.begin(), frame.end()).empty();
    };
    ends.open(ack{.after_handler = round % 2 == 0});
    for (std::uint64_t i = 0; i < 5; ++i) ends.send(i, 10 * i).value();
    ends.settle();

    channel_set fresh{ends.types_of_b, ends.pool, options_for(path::datagrams)};
    blob& damaged = frames[random() % frames.size()];
    damaged[random() % damaged.size()] = static_cast<std::byte>(random());
    if (random() % 4 == 0) damaged.resize(random() % damaged.size());
    for (const blob& frame : frames) {
      const result<> read = fresh.read(frame, ends.now());
      if (read) continue;
      ++errors;
      BOOST_TEST((failed_with(read, errc::malformed) || failed_with(read, errc::too_large)));
      BOOST_TEST(!fresh.open(noop{}));
    }
  }
  BOOST_TEST(errors > 500U);
}

BOOST_AUTO_TEST_CASE(a_sender_that_ignores_credit_is_found_out) {
  // The receiver of the second pair gets the frames of a channel that has more credit.
  set_pair generous{path::both};
  set_pair strict{path::both};
  generous.open(ack{});
  strict.open(ack{.credit = 300});
  result<> read;
  generous.a.loses = [&](fabric::bytes frame) {
    read = strict.b.set.read(frame, strict.now());
    return false;
  };
  for (std::uint64_t i = 0; i < 3; ++i) generous.send(i, 100).value();
  generous.turn();
  BOOST_TEST(failed_with(read, errc::malformed, "no credit"));
}

BOOST_AUTO_TEST_CASE(impossible_options_are_refused) {
  for (const channel_set_options& each : {channel_set_options{.has_stream = false},
                                          {.frame_size = 100},
                                          {.frame_size = 70'000},
                                          {.datagram_size = 100},
                                          {.max_channels = 20'000}})
    BOOST_CHECK_THROW(set_pair(each, {}), error);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::qos::test
