#include <array>
#include <set>

#include "fabric/testbed.hpp"

namespace odeon::fabric::test {

BOOST_AUTO_TEST_SUITE(closing)

ODEON_CONTRACT(each_pending_operation_completes_once) {
  const auto message = pattern(beyond_any_ring);
  std::array<std::byte, 8> into{};
  std::array<int, 4> contexts{};
  ends.fence();
  ends.a.send(ends.to_b, 7, message, ends.sent, &contexts[0]).value();
  ends.a.post(ends.to_b, 7, pattern(8)).value();
  ends.a.send(ends.to_b, 7, {}, ends.sent, &contexts[1]).value();
  ends.a.receive(ends.to_b, 8, into, ends.sent, &contexts[2]).value();
  ends.a.receive(any_peer, 9, into, ends.sent, &contexts[3]).value();
  BOOST_TEST(!ends.a.is_flushed());
  BOOST_TEST(ends.sent.empty());

  ends.close(ends.a);
  BOOST_TEST(ends.sent.size() == contexts.size());
  std::set<void*> completed;
  while (const auto done = ends.sent.pop()) {
    BOOST_TEST(failed_with(done->status, errc::shutdown, "peer"));
    completed.insert(done->context);
  }
  BOOST_TEST(completed.size() == contexts.size());
}

ODEON_CONTRACT(a_closed_endpoint_refuses_work) {
  std::array<std::byte, 8> word{};
  const region lent = ends.b.register_memory(word).value();
  ends.a.close();
  BOOST_TEST(failed_with(ends.a.post(ends.to_b, 7, pattern(8)), errc::shutdown, "closed"));
  BOOST_TEST(failed_with(ends.a.receive(ends.to_b, 7, word, ends.sent), errc::shutdown, "closed"));
  BOOST_TEST(
      failed_with(ends.a.get(ends.to_b, lent.key(), 0, word.data(), {.run = 8}, ends.sent, nullptr),
                  errc::shutdown, "closed"));
  BOOST_TEST(ends.a.mapped(ends.to_b, lent.key()).empty());
  BOOST_TEST(!ends.a.register_memory(word));
  BOOST_TEST(!ends.a.progress());
}

ODEON_CONTRACT(a_half_filled_receive_completes_once) {
  const auto message = pattern(beyond_any_ring);
  std::vector<std::byte> into(beyond_any_ring);
  ends.b.receive(ends.to_a, 7, into, ends.inbox).value();
  ends.a.post(ends.to_b, 7, message).value();
  ends.drive_until([&] { return is_pattern(bytes{into}.first(8), 8); });
  ends.close(ends.b);
  BOOST_TEST(ends.inbox.size() == 1U);
  BOOST_TEST(failed_with(ends.inbox.pop()->status, errc::shutdown));
}

ODEON_REMOTE_CONTRACT(what_was_flushed_arrives_and_then_the_loss) {
  constexpr std::size_t count = 200;
  ends.b.subscribe(7, ends.inbox);
  for (std::size_t i = 0; i < count; ++i) ends.a.post(ends.to_b, 7, pattern(i * 400, i)).value();
  ends.drive_until([&] { return ends.a.is_flushed(); });
  // Unread bytes make a closing socket reset its connection.
  ends.b.post(ends.to_a, 8, pattern(100)).value();
  ends.close(ends.a);
  ends.b.post(ends.to_a, 8, pattern(100)).value();

  for (std::size_t i = 0; i < count; ++i)
    BOOST_TEST_REQUIRE(is_pattern(ends.next(ends.inbox).data.view(), i * 400, i), i);
  const completion last = ends.next(ends.inbox);
  BOOST_TEST((last.kind == event::peer_lost && last.peer == ends.to_a));
  BOOST_TEST(failed_with(last.status, errc::peer_lost, "peer 0"));
}

ODEON_REMOTE_CONTRACT(a_small_message_is_flushed_without_the_receivers_help) {
  ends.fence();
  ends.b.subscribe(7, ends.inbox);
  ends.a.post(ends.to_b, 7, pattern(16 * kib)).value();
  if (ends.a.path_to(ends.to_b).datagram_size == 0) {
    sleep_until(ends.a, [&] { return ends.a.is_flushed(); });
  } else {
    // Only the receiver can tell that datagrams have come.
    BOOST_TEST(!ends.a.is_flushed());
    ends.drive_until([&] { return ends.a.is_flushed(); });
  }
  ends.close(ends.a);
  BOOST_TEST(is_pattern(ends.next(ends.inbox).data.view(), 16 * kib));
}

ODEON_REMOTE_CONTRACT(a_lost_peer_fails_what_names_it_and_nothing_else) {
  const auto message = pattern(beyond_any_ring);
  std::array<std::byte, 8> into{};
  completion_queue& failed = ends.new_queue();
  completion_queue& untouched = ends.new_queue();
  ends.a.post(ends.to_b, 5, pattern(8)).value();
  ends.fence();
  ends.close(ends.a);
  ends.b.subscribe(1, ends.inbox);
  ends.b.subscribe(2, ends.inbox);
  ends.b.send(ends.to_a, 7, message, failed).value();
  ends.b.receive(ends.to_a, 8, into, failed).value();
  ends.b.receive(any_peer, 8, into, untouched).value();

  ends.drive_until([&] { return ends.inbox.size() == 2; });
  BOOST_TEST(failed.size() == 2U);
  while (const auto done = failed.pop()) BOOST_TEST(failed_with(done->status, errc::peer_lost));
  BOOST_TEST(untouched.empty());
  BOOST_TEST(ends.b.is_flushed());

  BOOST_TEST(failed_with(ends.b.post(ends.to_a, 7, bytes{}), errc::peer_lost, "post to peer 0"));
  BOOST_TEST(failed_with(ends.b.send(ends.to_a, 7, {}, failed), errc::peer_lost, "send to peer 0"));
  BOOST_TEST(failed_with(ends.b.receive(ends.to_a, 8, into, failed), errc::peer_lost));
  BOOST_TEST(failed.empty());

  // What it had sent is still there, and a late subscription hears of the loss after that.
  completion_queue& late = ends.new_queue();
  ends.b.subscribe(5, late);
  BOOST_TEST(ends.next(late).kind == event::message);
  BOOST_TEST(ends.next(late).kind == event::peer_lost);
}

// On ofi, a farewell behind a backlog may never leave, so bad_peer has a mock for this.
BOOST_AUTO_TEST_CASE(half_a_message_from_a_lost_peer_fails_its_receive) {
  for (const char* transport : {"shm", "tcp", addressed_tcp, "sim"}) {
    std::vector<std::byte> into(beyond_any_ring);
    two_ends ends{transport};
    if (ends.kind() == addressed_tcp) ends.fence();
    ends.b.receive(any_peer, 7, into, ends.inbox).value();
    ends.a.post(ends.to_b, 7, pattern(beyond_any_ring)).value();
    ends.close(ends.a);
    const completion in = ends.next(ends.inbox);
    BOOST_TEST((in.peer == ends.to_a && failed_with(in.status, errc::peer_lost)));
  }
}

ODEON_REMOTE_CONTRACT(a_message_above_the_receivers_limit_ends_the_link) {
  for (const std::size_t size : {std::size_t{101}, mib}) {
    endpoint_options options = ends.options();
    options.max_message = 100;
    endpoint& strict = ends.open(options);
    const peer_id peer = ends.join(ends.a, strict).there;
    strict.subscribe(7, ends.inbox);
    ends.a.subscribe(7, ends.sent);
    for (const std::size_t each : {std::size_t{100}, size, std::size_t{1}})
      ends.a.post(peer, 7, pattern(each)).value();

    BOOST_TEST(ends.next(ends.inbox).size == 100U);
    const completion loss = ends.next(ends.inbox);
    BOOST_TEST((loss.kind == event::peer_lost && failed_with(loss.status, errc::too_large)));
    const completion echo = ends.next(ends.sent);
    BOOST_TEST((echo.kind == event::peer_lost && echo.peer == peer));
    BOOST_TEST(ends.inbox.empty());
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
