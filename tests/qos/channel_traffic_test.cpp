#include <algorithm>

#include "qos/set_pair.hpp"

namespace odeon::qos::test {

BOOST_AUTO_TEST_SUITE(traffic)

ODEON_CHANNEL_CONTRACT(messages_of_any_size_arrive_whole_and_are_counted) {
  ends.open(wanted);
  std::vector<std::size_t> sizes{0, 0, 1, 5000 * kib, 0};
  for (const std::size_t edge : {std::size_t{1300}, std::size_t{15'900}})
    for (std::size_t size = edge; size < edge + 120; ++size) sizes.push_back(size);
  std::size_t total = 0;
  for (std::size_t i = 0; i < sizes.size(); total += sizes[i++]) ends.send(i, sizes[i]).value();
  BOOST_TEST(ends.a.set.statistics(ends.here)->unfinished_bytes == total);
  ends.settle();
  BOOST_TEST_REQUIRE(ends.b.labels() == numbers_below(sizes.size()));
  BOOST_TEST(std::ranges::equal(ends.b.all(kind::message), sizes, {},
                                [](const channel_event* each) { return each->payload.size(); }));
  const channel_statistics out = ends.a.set.statistics(ends.here).value();
  const channel_statistics in = ends.b.set.statistics(ends.there).value();
  BOOST_TEST((out.sent == sizes.size() && out.sent_bytes == total && out.unfinished == 0));
  BOOST_TEST((out.sender.segments > 0 && out.sender.resent == 0));
  BOOST_TEST((in.received == sizes.size() && in.received_bytes == total && in.held_bytes == 0));
}

ODEON_CHANNEL_CONTRACT(small_messages_share_frames) {
  ends.open(wanted);
  for (std::uint64_t i = 0; i < 1000; ++i) ends.send(i, 8).value();
  ends.settle();
  BOOST_TEST(ends.b.labels() == numbers_below(1000));
  BOOST_TEST(ends.a.frames + ends.b.frames < 20U);
}

ODEON_CHANNEL_CONTRACT(a_refused_send_leaves_no_gap) {
  wanted.values["queue"] = 10'000;
  if (wanted.type == "ack") wanted.values["window"] = 2;
  ends.open(wanted);
  std::uint64_t accepted = 0;
  for (int round = 0; round < 5; ++round) {
    while (accepted < 1000 && ends.send(accepted, 872)) ++accepted;
    fabric::buffer kept = pattern(ends.pool, 872, 0);
    const result<> refused = ends.a.set.send(ends.here, 0, 0, std::move(kept), ends.now());
    BOOST_TEST(failed_with(refused, errc::overloaded, "queue of 10000 bytes"));
    BOOST_TEST(kept.size() == 872U);  // NOLINT(bugprone-use-after-move): it was refused.
    ends.settle();
  }
  // Alone, a message may be larger than the queue.
  ends.send(accepted, 50'000).value();
  ends.settle();
  BOOST_TEST(ends.b.labels() == numbers_below(51));
  BOOST_TEST(ends.a.set.statistics(ends.here)->overloaded == 10U);
}

ODEON_CHANNEL_CONTRACT(credit_holds_the_sender_back_until_messages_are_consumed) {
  wanted.values["credit"] = 10'000;
  ends.open(wanted);
  ends.b.consumes = false;
  for (std::uint64_t i = 0; i < 100; ++i) ends.send(i, 872).value();
  ends.settle();
  BOOST_TEST(ends.b.count(kind::message) == 10U);
  BOOST_TEST(ends.b.set.statistics(ends.there)->held_bytes == 10'000U);
  BOOST_TEST((ends.a.set.is_stalled() && !ends.a.set.is_idle() && ends.b.set.is_idle()));

  // Even a little returns to a sender that has none.
  ends.b.set.consumed(ends.there, 872);
  BOOST_TEST((!ends.b.set.is_idle() && !ends.b.set.is_stalled()));
  ends.settle();
  BOOST_TEST(ends.b.count(kind::message) == 11U);

  ends.send(100, 1, ends.now() + 1h).value();
  BOOST_TEST(!ends.a.set.is_stalled(), "a deadline will end that wait");
  ends.b.consumes = true;
  ends.b.set.consumed(ends.there, 872);
  ends.settle();
  BOOST_TEST(ends.b.labels() == numbers_below(101));
  BOOST_TEST((ends.a.set.is_idle() && !ends.a.set.is_stalled()));
}

BOOST_AUTO_TEST_CASE(the_credit_of_lost_messages_returns) {
  set_pair ends{path::datagrams};
  ends.open(noop{.credit = 3000});
  ends.a.loses = [](fabric::bytes frame) { return frame.size() > 800; };
  for (std::uint64_t i = 0; i < 100; ++i) ends.send(i, 872).value();
  ends.settle();
  BOOST_TEST((ends.a.count(kind::sent) == 100 && ends.b.labels().empty()));
}

ODEON_CHANNEL_CONTRACT(an_urgent_message_passes_a_large_one) {
  ends.open(wanted);
  const channel_id bulk = ends.here;
  wanted.values["priority"] = 7;
  ends.open(wanted);
  ends.a.set.send(bulk, 0, 0, pattern(ends.pool, 3000 * kib, 0), ends.now()).value();
  blob room(64 * kib);
  for (int i = 0; i < 3; ++i) {
    if (i == 2) ends.send(1, 100).value();
    const std::size_t size = ends.a.set.write(room, ends.now()).size;
    ends.b.set.read(fabric::bytes{room}.first(size), ends.now()).value();
  }
  BOOST_TEST(ends.b.set.statistics(ends.there)->received == 1U);
  ends.settle();
  BOOST_TEST((ends.b.labels() == std::vector<std::uint64_t>{1, 0}));
}

BOOST_AUTO_TEST_CASE(equals_take_turns_and_a_higher_priority_takes_all) {
  set_pair ends{path::stream};
  std::vector<channel_id> channels;
  for (const std::int64_t priority : {0, 0, 1}) {
    ends.open(ack{.priority = priority});
    channels.push_back(ends.here);
  }
  for (std::uint64_t label = 0; label < 3; ++label)
    for (int i = 0; i < 100; ++i)
      ends.a.set.send(channels[label], 0, label, pattern(ends.pool, 8000, label), ends.now())
          .value();
  ends.settle();
  const std::vector<std::uint64_t> order = ends.b.labels();
  BOOST_TEST_REQUIRE(order.size() == 300U);
  BOOST_TEST(std::count(order.begin(), order.begin() + 100, 2) == 100);
  BOOST_TEST(std::abs(std::count(order.begin() + 100, order.begin() + 200, 0) - 50) <= 2);
}

BOOST_AUTO_TEST_CASE(a_full_stream_holds_back_only_sure_frames) {
  set_pair ends{path::both};
  ends.open(noop{});
  ends.a.set.set_stream_full(true);
  ends.send(0, 10).value();
  ends.settle();
  BOOST_TEST((ends.b.labels().empty() && !ends.a.set.is_idle() && !ends.a.set.is_stalled()));
  const channel_id second = ends.b.set.open(ack{}).value();
  ends.a.set.set_stream_full(false);
  ends.settle();
  ends.b.set.set_stream_full(true);
  ends.b.set.send(second, 1, 1, pattern(ends.pool, 10, 1), ends.now()).value();
  ends.settle();
  BOOST_TEST((ends.b.labels().size() == 1 && ends.a.labels().size() == 1 && ends.b.outcome(1)));
}

ODEON_CHANNEL_CONTRACT(a_rate_limit_spaces_messages) {
  wanted.values["rate"] = 1'000'000;
  ends.open(wanted);
  for (std::uint64_t i = 0; i < 1000; ++i) ends.send(i, 1000).value();
  ends.run_for(500ms);
  const std::size_t so_far = ends.b.count(kind::message);
  BOOST_TEST((so_far >= 500 && so_far <= 502), so_far);
  BOOST_TEST(!ends.a.set.is_stalled());
  ends.settle();
  BOOST_TEST(ends.b.labels() == numbers_below(1000));
}

ODEON_CHANNEL_CONTRACT(a_waiting_send_ends_by_its_deadline_or_is_cancelled) {
  wanted.values["credit"] = 1;
  wanted.values["deadline"] = std::chrono::nanoseconds{10s}.count();
  ends.open(wanted);
  ends.b.consumes = false;
  for (std::uint64_t i = 0; i < 4; ++i) ends.send(i, 10, i == 2 ? ends.now() + 1s : never).value();
  BOOST_TEST((ends.a.set.cancel(ends.here, 3) && !ends.a.set.cancel(ends.here, 3)));
  ends.run_for(5s);
  BOOST_TEST(failed_with(ends.a.outcome(3), errc::cancelled, "it never left"));
  BOOST_TEST(failed_with(ends.a.outcome(2), errc::timed_out, "it never left"));
  BOOST_TEST((ends.a.count(kind::sent) == 3 && !ends.a.set.cancel(ends.here, 0)));
  ends.send(4, 10).value();
  ends.run_for(6s);
  BOOST_TEST(failed_with(ends.a.outcome(1), errc::timed_out, "deadline"));
  ends.b.set.consumed(ends.there, 10);
  ends.settle();
  BOOST_TEST((ends.b.labels() == std::vector<std::uint64_t>{0, 4}));
}

ODEON_CHANNEL_CONTRACT(a_message_cancelled_halfway_is_passed_over) {
  wanted.values["credit"] = 1000;
  ends.open(wanted);
  ends.send(0, 100 * kib).value();
  ends.send(1, 10).value();
  blob room(64 * kib);
  const std::size_t size = ends.a.set.write(room, ends.now()).size;
  ends.b.set.read(fabric::bytes{room}.first(size), ends.now()).value();
  BOOST_TEST(ends.a.set.cancel(ends.here, 0));
  ends.settle();
  BOOST_TEST(failed_with(ends.a.outcome(0), errc::cancelled, "delivery is unknown"));
  BOOST_TEST((ends.b.labels() == std::vector<std::uint64_t>{1}));
}

BOOST_AUTO_TEST_CASE(a_message_above_the_peers_limit_fails_alone) {
  set_pair ends{{}, {.max_message = 100}};
  ends.here = ends.a.set.open(ack{}).value();
  ends.send(9, 101).value();
  ends.send(0, 100).value();
  ends.settle();
  BOOST_TEST(failed_with(ends.a.outcome(9), errc::too_large, "limit of 100"));
  BOOST_TEST(failed_with(ends.send(8, 101), errc::too_large, "limit of 100"));
  BOOST_TEST(ends.b.labels() == numbers_below(1));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::qos::test
