#include <algorithm>
#include <array>
#include <random>

#include "fabric/testbed.hpp"

namespace odeon::fabric::test {
namespace {

/// Each side of every size at which some transport changes its way.
std::vector<std::size_t> boundary_sizes() {
  std::vector<std::size_t> sizes;
  for (std::size_t size = 0; size <= 260; ++size) sizes.push_back(size);
  for (const std::size_t edge : {kib, 16 * kib, 32 * kib, 64 * kib - 40, 64 * kib, 128 * kib - 80,
                                 256 * kib, 256 * kib + 64, mib, 2 * mib})
    sizes.insert(sizes.end(), {edge - 1, edge, edge + 1});
  sizes.insert(sizes.end(), {16 * mib + 1, 40 * mib + 3});
  return sizes;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(messages)

ODEON_CONTRACT(a_send_of_any_size_fills_a_receive) {
  int send_context = 0;
  int receive_context = 0;
  for (const std::size_t size : boundary_sizes()) {
    BOOST_TEST_INFO_SCOPE(size << " bytes");
    const auto message = pattern(size, size);
    std::vector<std::byte> into(size);
    ends.b.receive(ends.to_a, 7, into, ends.inbox, &receive_context).value();
    ends.a.send(ends.to_b, 7, message, ends.sent, &send_context).value();

    const completion out = ends.next(ends.sent);
    BOOST_TEST((out.status && out.kind == event::sent && out.peer == ends.to_b && out.tag == 7 &&
                out.size == size && out.context == &send_context));
    const completion in = ends.next(ends.inbox);
    BOOST_TEST((in.status && in.kind == event::received && in.peer == ends.to_a && in.tag == 7 &&
                in.size == size && in.context == &receive_context));
    BOOST_TEST(is_pattern(into, size, size));
  }
  BOOST_TEST((ends.sent.empty() && ends.inbox.empty()));
}

ODEON_CONTRACT(a_post_of_any_size_reaches_a_subscription) {
  int context = 0;
  ends.b.subscribe(7, ends.inbox, &context);
  for (const std::size_t size : boundary_sizes()) {
    BOOST_TEST_INFO_SCOPE(size << " bytes");
    auto message = pattern(size, size);
    ends.a.post(ends.to_b, 7, message).value();
    std::ranges::fill(message, std::byte{});

    const completion in = ends.next(ends.inbox);
    BOOST_TEST((in.status && in.kind == event::message && in.peer == ends.to_a && in.tag == 7 &&
                in.size == size && in.context == &context));
    BOOST_TEST(is_pattern(in.data.view(), size, size));
  }
}

ODEON_CONTRACT(order_holds_whatever_the_size_and_the_call) {
  constexpr std::size_t count = 3000;
  std::mt19937_64 random{ends.seed()};
  std::vector<std::vector<std::byte>> messages;
  std::vector<std::size_t> sends;
  for (tag label = 0; label < 3; ++label) ends.b.subscribe(label, ends.inbox);
  for (std::size_t i = 0; i < count; ++i) {
    const std::size_t size = random() % (std::size_t{1} << (random() % (i % 100 == 0 ? 23 : 18)));
    const bytes message = messages.emplace_back(pattern(size, i));
    if (const auto call = random() % 3; call == 0) {
      ends.a.send(ends.to_b, i % 3, message, ends.sent).value();
      sends.push_back(size);
    } else if (call == 1) {
      ends.a.post(ends.to_b, i % 3, message).value();
    } else {
      ends.a.post(ends.to_b, i % 3, ends.a.buffers().copy(message)).value();
    }
    if (random() % 4 == 0) ends.a.progress();
    if (random() % 16 == 0) ends.b.progress();
  }
  for (std::size_t i = 0; i < count; ++i) {
    const completion in = ends.next(ends.inbox);
    BOOST_TEST_REQUIRE((in.tag == i % 3 && is_pattern(in.data.view(), messages[i].size(), i)), i);
  }
  for (const std::size_t size : sends) BOOST_TEST_REQUIRE(ends.next(ends.sent).size == size);
  ends.drive_until([&] { return ends.a.is_flushed(); });
  BOOST_TEST((ends.sent.empty() && ends.inbox.empty()));
}

ODEON_CONTRACT(both_ends_flood_each_other) {
  const auto message = pattern(10 * mib);
  ends.a.subscribe(1, ends.inbox);
  ends.b.subscribe(2, ends.inbox);
  for (int i = 0; i < 3; ++i) {
    ends.a.post(ends.to_b, 2, message).value();
    ends.b.post(ends.to_a, 1, message).value();
  }
  for (int i = 0; i < 6; ++i) BOOST_TEST(is_pattern(ends.next(ends.inbox).data.view(), 10 * mib));
}

ODEON_CONTRACT(a_receive_takes_only_its_tag) {
  // Enough tags that idle ones are swept while others wait.
  constexpr tag count = 500;
  const auto label = [](tag i) { return reserved_tag - 1 - (i << 32); };
  std::vector<std::array<std::byte, 8>> into(count);
  for (tag i = 0; i < count; i += 2)
    ends.b.receive(ends.to_a, label(i), into[i], ends.inbox).value();
  for (tag i = count; i-- > 0;) ends.a.post(ends.to_b, label(i), pattern(8, i)).value();
  ends.fence();
  BOOST_TEST(ends.inbox.size() == count / 2);
  for (tag i = 1; i < count; i += 2)
    ends.b.receive(ends.to_a, label(i), into[i], ends.inbox).value();
  BOOST_TEST(ends.inbox.size() == count);
  for (tag i = 0; i < count; ++i) BOOST_TEST(is_pattern(into[i], 8, i));
}

ODEON_CONTRACT(unexpected_messages_wait_in_order) {
  const std::array<std::size_t, 4> sizes{3 * mib, 0, 5, 70 * kib};
  for (const std::size_t size : sizes) ends.a.post(ends.to_b, 7, pattern(size, size)).value();
  ends.fence();
  std::vector<std::byte> into(3 * mib);
  for (const std::size_t size : sizes) {
    ends.b.receive(ends.to_a, 7, into, ends.inbox).value();
    BOOST_TEST(ends.next(ends.inbox).size == size);
    BOOST_TEST(is_pattern(bytes{into}.first(size), size, size));
  }
}

ODEON_CONTRACT(a_receive_takes_a_message_that_has_begun_to_arrive) {
  const auto message = pattern(beyond_any_ring);
  ends.a.post(ends.to_b, 1, bytes{}).value();
  ends.a.send(ends.to_b, 7, message, ends.sent).value();
  ends.a.post(ends.to_b, 7, pattern(9)).value();
  ends.b.subscribe(1, ends.inbox);
  ends.next(ends.inbox);
  int turns = 0;
  ends.drive_until([&] { return ++turns > 3; });

  std::vector<std::byte> first(beyond_any_ring);
  std::vector<std::byte> second(9);
  ends.b.receive(ends.to_a, 7, first, ends.inbox).value();
  ends.b.receive(ends.to_a, 7, second, ends.inbox).value();
  BOOST_TEST(ends.next(ends.inbox).size == beyond_any_ring);
  BOOST_TEST(ends.next(ends.inbox).size == 9U);
  BOOST_TEST((is_pattern(first, beyond_any_ring) && is_pattern(second, 9)));
}

ODEON_CONTRACT(a_longer_message_is_cut_to_its_receive) {
  for (const bool is_unexpected : {false, true}) {
    for (const auto& [size, room] : std::array<std::pair<std::size_t, std::size_t>, 4>{
             {{1, 0}, {100, 99}, {300 * kib, 10}, {300 * kib, 100 * kib + 1}}}) {
      BOOST_TEST_INFO_SCOPE(size << " bytes into " << room);
      std::vector<std::byte> into(room + 1, std::byte{0x5a});
      ends.a.post(ends.to_b, 7, pattern(size)).value();
      if (is_unexpected) ends.fence();
      ends.b.receive(ends.to_a, 7, std::span{into}.first(room), ends.inbox).value();
      const completion in = ends.next(ends.inbox);
      BOOST_TEST(failed_with(in.status, errc::too_large, "receive from peer 0"));
      BOOST_TEST(in.size == size);
      BOOST_TEST((is_pattern(bytes{into}.first(room), room) && into.back() == std::byte{0x5a}));
    }
  }
}

ODEON_CONTRACT(a_cancelled_receive_fails_and_leaves_the_next_message_alone) {
  std::array<std::byte, 9> first{};
  std::array<std::byte, 9> second{};
  ends.b.receive(ends.to_a, 7, first, ends.inbox).value();
  ends.b.cancel(7);
  BOOST_TEST(failed_with(ends.next(ends.inbox).status, errc::cancelled, "receive from peer 0"));
  ends.a.post(ends.to_b, 7, pattern(9)).value();
  ends.b.receive(ends.to_a, 7, second, ends.inbox).value();
  BOOST_TEST(ends.next(ends.inbox).size == 9U);
  BOOST_TEST((is_pattern(second, 9) && first == std::array<std::byte, 9>{}));
}

ODEON_CONTRACT(a_receive_goes_before_a_subscription) {
  completion_queue& subscribed = ends.new_queue();
  std::array<std::byte, 8> into{};
  ends.b.subscribe(7, subscribed);
  ends.b.receive(any_peer, 7, into, ends.inbox).value();
  ends.a.post(ends.to_b, 7, pattern(8, 1)).value();
  ends.a.post(ends.to_b, 7, pattern(8, 2)).value();
  BOOST_TEST(ends.next(ends.inbox).peer == ends.to_a);
  BOOST_TEST(is_pattern(into, 8, 1));
  BOOST_TEST(is_pattern(ends.next(subscribed).data.view(), 8, 2));
}

ODEON_CONTRACT(a_subscription_gets_what_came_before_it) {
  ends.a.post(ends.to_b, 7, pattern(8, 1)).value();
  ends.a.post(ends.to_b, 8, pattern(8, 2)).value();
  ends.fence();
  ends.b.subscribe(7, ends.inbox);
  ends.a.post(ends.to_b, 7, pattern(8, 3)).value();
  BOOST_TEST(is_pattern(ends.next(ends.inbox).data.view(), 8, 1));
  BOOST_TEST(is_pattern(ends.next(ends.inbox).data.view(), 8, 3));
}

ODEON_REMOTE_CONTRACT(a_receive_takes_only_its_peer_unless_it_takes_any) {
  endpoint& c = ends.open();
  const auto [c_to_b, to_c] = ends.join(c, ends.b);
  std::array<std::byte, 8> from_c{};
  std::array<std::byte, 8> from_any{};
  ends.b.receive(to_c, 7, from_c, ends.inbox).value();
  ends.a.post(ends.to_b, 7, pattern(8, 1)).value();
  ends.fence();
  BOOST_TEST(ends.inbox.empty());

  c.post(c_to_b, 7, pattern(8, 2)).value();
  BOOST_TEST(ends.next(ends.inbox).peer == to_c);
  ends.b.receive(any_peer, 7, from_any, ends.inbox).value();
  BOOST_TEST(ends.next(ends.inbox).peer == ends.to_a);
  BOOST_TEST((is_pattern(from_any, 8, 1) && is_pattern(from_c, 8, 2)));
}

ODEON_REMOTE_CONTRACT(large_messages_from_many_peers_do_not_mix) {
  constexpr peer_id senders = 8;
  for (peer_id i = 0; i < senders; ++i) {
    endpoint& sender = ends.open();
    const auto [there, number] = ends.join(sender, ends.b);
    sender.post(there, 7, pattern(3 * mib, number)).value();
  }
  ends.b.subscribe(7, ends.inbox);
  for (peer_id i = 0; i < senders; ++i) {
    const completion in = ends.next(ends.inbox);
    BOOST_TEST(is_pattern(in.data.view(), 3 * mib, in.peer));
  }
}

ODEON_CONTRACT(the_sender_refuses_a_message_above_its_limit) {
  endpoint_options options = ends.options();
  options.max_message = 100;
  endpoint& strict = ends.open(options);
  endpoint& receiver = ends.transport() == "self" ? strict : ends.b;
  const peer_id peer = ends.join(strict, receiver).there;
  receiver.subscribe(7, ends.inbox);
  // The second time, the link is open.
  for (int round = 0; round < 2; ++round) {
    BOOST_TEST(failed_with(strict.post(peer, 7, pattern(101)), errc::too_large, "post to peer 0"));
    BOOST_TEST(failed_with(strict.send(peer, 7, pattern(101), ends.sent), errc::too_large, "100"));
    strict.post(peer, 7, pattern(100)).value();
    BOOST_TEST(ends.next(ends.inbox).size == 100U);
  }
  BOOST_TEST(ends.sent.empty());
}

BOOST_AUTO_TEST_SUITE_END()

/// Millions of system calls would take `ofi:udp` too long. The simulation runs the same code.
#define ODEON_HUGE_CONTRACT(name)                   \
  static void name(two_ends&);                      \
  ODEON_CASE_ON(name, self, "self")                 \
  ODEON_CASE_ON(name, shm, "shm")                   \
  ODEON_CASE_ON(name, ofi, ofi_under_test())        \
  ODEON_CASE_ON(name, addressed_tcp, addressed_tcp) \
  ODEON_CASE_ON(name, sim, "sim")                   \
  ODEON_CASE_ON(name, lossy_sim, lossy_sim)         \
  static void name(two_ends& ends)

BOOST_AUTO_TEST_SUITE(huge_messages)

ODEON_HUGE_CONTRACT(above_2_gib_into_a_subscription) {
  constexpr std::size_t size = 2048 * mib + 5;
  const auto message = pattern(size);
  ends.b.subscribe(7, ends.inbox);
  ends.a.send(ends.to_b, 7, message, ends.sent).value();
  BOOST_TEST(ends.next(ends.sent).size == size);
  BOOST_TEST(is_pattern(ends.next(ends.inbox).data.view(), size));
}

ODEON_HUGE_CONTRACT(above_4_gib_into_a_receive) {
  constexpr std::size_t size = 4096 * mib + 5;
  const auto message = pattern(size);
  std::vector<std::byte> into(size);
  ends.b.receive(ends.to_a, 7, into, ends.inbox).value();
  ends.a.send(ends.to_b, 7, message, ends.sent).value();
  BOOST_TEST(ends.next(ends.sent).size == size);
  BOOST_TEST(ends.next(ends.inbox).size == size);
  BOOST_TEST(is_pattern(into, size));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
