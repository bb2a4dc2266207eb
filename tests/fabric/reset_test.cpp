#include <array>
#include <atomic>
#include <future>
#include <random>
#include <set>

#include "fabric/memory_bed.hpp"
#include "support/reset_connections.hpp"

namespace odeon::fabric::test {
namespace {

using odeon::test::reset_connections;

/// Two endpoints on TCP, whose connection is reset at moments that the seed picks.
struct shaken : two_ends {
  using two_ends::two_ends;

  /// Only after `steps` has grown, so that the work ends however slowly the provider connects.
  void shake(std::size_t steps, std::size_t one_in) {
    if (steps == steps_at_reset || random() % one_in != 0 || reset_connections() == 0) return;
    steps_at_reset = steps;
    ++resets;
  }

  /// Each end sends `count` messages, a few ahead of those that have arrived.
  void stream_both_ways(std::size_t count, std::size_t ahead, std::size_t least, std::size_t most) {
    const auto size_of = [&](std::size_t i) {
      return least + (seed() + i * 7919) % (most - least + 1);
    };
    struct direction {
      endpoint& from;
      peer_id to;
      completion_queue& arrived;
      std::size_t posted = 0;
      std::size_t seen = 0;
    };
    std::array ways{direction{a, to_b, inbox}, direction{b, to_a, sent}};
    b.subscribe(7, inbox);
    a.subscribe(7, sent);
    drive_until([&] {
      for (direction& way : ways) {
        for (; way.posted < std::min(count, way.seen + ahead); ++way.posted)
          way.from.post(way.to, 7, pattern(size_of(way.posted), way.posted)).value();
        for (; const auto in = way.arrived.pop(); ++way.seen) {
          in->status.value();
          BOOST_TEST_REQUIRE(is_pattern(in->data.view(), size_of(way.seen), way.seen), way.seen);
        }
      }
      shake(ways[0].seen + ways[1].seen, 8);
      return ways[0].seen == count && ways[1].seen == count;
    });
    fence();
    BOOST_TEST((inbox.empty() && sent.empty()));
    BOOST_TEST(resets > 0U);
    BOOST_TEST_MESSAGE(resets << " resets");
  }

  std::mt19937_64 random{seed()};
  std::size_t steps_at_reset = 0;
  std::size_t resets = 0;
};

}  // namespace

/// A case for each transport that mends a connection. The body that follows gets `ends`.
#define ODEON_RESET_CONTRACT(name)                \
  static void name(shaken&);                      \
  BOOST_AUTO_TEST_CASE(name##_on_ofi_tcp) {       \
    shaken ends{"ofi:tcp"};                       \
    name(ends);                                   \
  }                                               \
  BOOST_AUTO_TEST_CASE(name##_on_addressed_tcp) { \
    shaken ends{addressed_tcp};                   \
    name(ends);                                   \
  }                                               \
  static void name(shaken& ends)

BOOST_AUTO_TEST_SUITE(resets)

ODEON_RESET_CONTRACT(small_messages_arrive_once_and_in_order) {
  ends.stream_both_ways(10000, 300, 0, 100);
}

ODEON_RESET_CONTRACT(large_messages_arrive_once_and_in_order) {
  ends.stream_both_ways(40, 3, mib, mib);
}

ODEON_RESET_CONTRACT(borrowed_messages_arrive_once_and_in_order) {
  for (std::size_t round = 0; round < 20; ++round) {
    const std::size_t size = 200 * kib + ends.random() % (4 * mib);
    auto message = pattern(size, round);
    std::vector<std::byte> into(size);
    ends.b.receive(ends.to_a, 7, into, ends.inbox).value();
    ends.a.send(ends.to_b, 7, message, ends.sent).value();
    ends.drive_until([&] {
      ends.shake(round + 1, 2);
      return !ends.sent.empty();
    });
    ends.sent.pop()->status.value();
    message = {};
    reset_connections();
    ends.next(ends.inbox).status.value();
    BOOST_TEST_REQUIRE(is_pattern(into, size, round), round);
  }
}

ODEON_RESET_CONTRACT(one_sided_operations_succeed_once) {
  constexpr std::size_t size = 3 * mib;
  constexpr std::size_t updates = 20;
  constexpr std::size_t rounds = 12;
  target at{ends, backing::shared, size + 8};
  std::set<std::uint64_t> counts;
  std::size_t steps = 0;
  const auto finish = [&](std::size_t count) {
    ends.drive_until([&] {
      ends.shake(steps + 1, 2);
      return ends.sent.size() >= count;
    });
    BOOST_TEST_REQUIRE(ends.sent.size() == count);
    while (const auto done = ends.sent.pop()) done->status.value();
    ++steps;
  };
  const atomic_step add_one{atomic_type::uint64, atomic_action::add, 1};
  for (std::size_t round = 0; round < rounds; ++round) {
    // Runs that are long enough for RDMA, in the other order at the target.
    const shape moved =
        round % 2 == 0 ? shape{size}
                       : shape{size / 4, 2, {{{2, size / 4, size / 2}, {2, size / 2, size / 4}}}};
    const auto source = pattern(size, round);
    std::vector<std::byte> expected(size);
    model_put(moved, source.data(), expected.data());
    std::array<std::uint64_t, updates> before{};
    ends.a.put(ends.to_b, at.key, 0, source.data(), moved, ends.sent, nullptr, /*report_sent=*/true)
        .value();
    for (std::uint64_t& each : before)
      ends.a.update(ends.to_b, at.key, size, add_one, each, ends.sent, nullptr).value();
    finish(2 + updates);
    BOOST_TEST_REQUIRE(same(at.memory.first(size), expected));
    counts.insert(before.begin(), before.end());

    std::vector<std::byte> back(size);
    ends.a.get(ends.to_b, at.key, 0, back.data(), moved, ends.sent, nullptr).value();
    finish(1);
    BOOST_TEST_REQUIRE(same(back, source));
  }
  BOOST_TEST(counts.size() == rounds * updates);
  BOOST_TEST(at.update(size, add_one).value() == rounds * updates);
  BOOST_TEST(ends.resets > 0U);
  ends.drive_until([&] { return ends.a.is_flushed(); });
}

ODEON_RESET_CONTRACT(a_reset_that_eats_only_the_last_message_wakes_the_sender) {
  ends.b.subscribe(7, ends.inbox);
  for (const std::size_t size : {std::size_t{8}, 10 * kib}) {
    ends.fence();
    ends.a.post(ends.to_b, 7, pattern(size)).value();
    sleep_until(ends.a, [&] { return ends.a.is_flushed(); });
    BOOST_TEST_REQUIRE(reset_connections() > 0U);
    std::atomic<bool> has_arrived{false};
    auto sender = std::async(std::launch::async,
                             [&] { sleep_until(ends.a, [&] { return has_arrived.load(); }); });
    sleep_until(ends.b, [&] { return !ends.inbox.empty(); });
    has_arrived = true;
    ends.a.wake();
    sender.get();
    BOOST_TEST(is_pattern(ends.inbox.pop()->data.view(), size));
  }
  ends.fence();
  BOOST_TEST(ends.inbox.empty());
}

ODEON_RESET_CONTRACT(a_reset_may_eat_the_hello) {
  ends.b.subscribe(7, ends.inbox);
  ends.a.post(ends.to_b, 7, pattern(8)).value();
  // The receiver does not poll between the hello and the reset.
  for (const time_point end = real_clock{}.now() + patience; real_clock{}.now() < end;) {
    ends.a.progress();
    if (ends.a.is_flushed()) break;
    ends.b.progress();
  }
  BOOST_TEST_REQUIRE(reset_connections() > 0U);
  BOOST_TEST(is_pattern(ends.next(ends.inbox).data.view(), 8));
}

// On verbs, the put meets a key that the NIC no longer knows, which stops the queue pair.
BOOST_AUTO_TEST_CASE(the_link_outlasts_a_put_into_a_region_that_has_just_gone_on_ofi) {
  two_ends ends{ofi_under_test()};
  target gone{ends, backing::own_buffer, mib};
  gone.withdraw();
  BOOST_TEST(failed_with(gone.put(0, pattern(mib)), errc::invalid_argument));
  target next{ends, backing::own_buffer, mib};
  next.put(0, pattern(mib)).value();
  BOOST_TEST(is_pattern(next.memory, mib));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
