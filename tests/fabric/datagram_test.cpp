#include <algorithm>
#include <cstring>
#include <future>
#include <random>
#include <set>

#include "fabric/testbed.hpp"
#include "transports/datagram/datagram_router.hpp"
#include "transports/datagram/envelope.hpp"
#include "transports/datagram/fragments.hpp"
#include "transports/ofi/udp_port.hpp"

namespace odeon::fabric::test {
namespace {

using namespace std::chrono_literals;

/// Two endpoints on a simulated network of datagrams that has only these faults.
struct faulty_pair : two_ends {
  explicit faulty_pair(const sim_faults& faults) : two_ends{lossy_sim} {
    network().set_faults(faults);
    b.subscribe(7, inbox);
  }

  /// Returns once nothing is on its way.
  void settle() {
    for (int turn = 0; turn < 1'000'000; ++turn) {
      if (a.progress() || b.progress()) continue;
      const auto arrival = network().next_arrival();
      if (!arrival) return;
      network().clock().advance_to(*arrival);
    }
    BOOST_FAIL("the network never falls silent");
  }
};

/// One of the fragments of `pattern(size, number)`.
std::vector<std::byte> fragment_of(const datagram::fragment_header& header) {
  std::vector<std::byte> whole = pattern(header.size, header.number);
  const std::size_t start = std::min<std::size_t>(header.index * header.part_size(), header.size);
  const bytes part = bytes{whole}.subspan(start, std::min(header.part_size(), header.size - start));
  std::vector<std::byte> fragment(sizeof header + part.size());
  std::memcpy(fragment.data(), &header, sizeof header);
  std::ranges::copy(part, fragment.begin() + sizeof header);
  return fragment;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(datagrams)

BOOST_AUTO_TEST_CASE(the_checksum_finds_any_flipped_bit_any_cut_and_another_receiver) {
  const auto contact = pattern(20, 1);
  auto room = pattern(200, 2);
  const datagram::envelope wrapped{5, datagram::content::stream, contact, bytes{room}.subspan(100)};
  const bytes sealed = wrapped.seal(room, 100, 6);
  const auto opened = datagram::envelope::open(sealed, 6);
  BOOST_TEST_REQUIRE(opened.has_value());
  BOOST_TEST((opened->from == 5 && opened->kind == wrapped.kind &&
              is_pattern(opened->contact, 20, 1) &&
              std::ranges::equal(opened->body, wrapped.body)));

  BOOST_TEST(!datagram::envelope::open(sealed, 7));
  for (std::size_t size = 0; size < sealed.size(); ++size)
    BOOST_TEST(!datagram::envelope::open(sealed.first(size), 6), size);
  for (std::size_t bit = 0; bit < 8 * sealed.size(); ++bit) {
    std::vector<std::byte> damaged{sealed.begin(), sealed.end()};
    damaged[bit / 8] ^= std::byte{1} << bit % 8;
    BOOST_TEST(!datagram::envelope::open(damaged, 6), bit);
  }
}

BOOST_AUTO_TEST_CASE(fragments_join_in_any_order_and_count_once) {
  buffer_pool pool;
  datagram::reassembly joined;
  for (const std::uint16_t index : {std::uint16_t{2}, std::uint16_t{0}, std::uint16_t{2}})
    for (const std::uint64_t number : {1U, 2U})
      BOOST_TEST(!joined.add(fragment_of({7, number, 100, index, 3}), pool));
  for (const std::uint64_t number : {2U, 1U}) {
    const auto whole = joined.add(fragment_of({7, number, 100, 1, 3}), pool);
    BOOST_TEST((whole && whole->label == 7 && is_pattern(whole->data.view(), 100, number)));
  }
}

BOOST_AUTO_TEST_CASE(only_a_few_unfinished_messages_are_kept) {
  buffer_pool pool;
  datagram::reassembly joined;
  for (std::uint64_t number = 0; number < 100; ++number)
    BOOST_TEST(!joined.add(fragment_of({7, number, 100, 0, 2}), pool));
  BOOST_TEST(joined.add(fragment_of({7, 99, 100, 1, 2}), pool).has_value());
  BOOST_TEST(!joined.add(fragment_of({7, 0, 100, 1, 2}), pool));
}

BOOST_AUTO_TEST_CASE(a_fragment_that_makes_no_sense_is_ignored) {
  buffer_pool pool;
  datagram::reassembly joined;
  BOOST_TEST(!joined.add(fragment_of({7, 1, 100, 0, 2}), pool));
  const auto last = fragment_of({7, 1, 100, 1, 2});
  for (std::size_t size = 0; size < last.size(); ++size)
    BOOST_TEST(!joined.add(bytes{last}.first(size), pool), size);
  BOOST_TEST(!joined.add(fragment_of({7, 1, 100, 2, 2}), pool));
  BOOST_TEST(!joined.add(fragment_of({7, 1, 200, 1, 2}), pool));
  BOOST_TEST(!joined.add(fragment_of({7, 1, 100, 1, 3}), pool));
  BOOST_TEST(!joined.add(fragment_of({7, 2, mib + 1, 0, 1}), pool));
  BOOST_TEST(!joined.add(std::vector<std::byte>(sizeof(datagram::fragment_header)), pool));
  const auto whole = joined.add(last, pool);
  BOOST_TEST((whole && is_pattern(whole->data.view(), 100, 1)));
}

BOOST_AUTO_TEST_CASE(a_loose_message_takes_as_many_datagrams_as_it_needs) {
  faulty_pair ends{{.reorder = 0.5}};
  const std::size_t one = ends.a.path_to(ends.to_b).datagram_size;
  for (const std::size_t size : {std::size_t{0}, one, one + 1, 2 * one, 100 * kib + 1, mib}) {
    const std::uint64_t before = ends.network().statistics().sent;
    ends.a.post_loose(ends.to_b, 7, pattern(size, size)).value();
    BOOST_TEST((ends.network().statistics().sent == before + 1) == (size <= one));
    BOOST_TEST(is_pattern(ends.next(ends.inbox).data.view(), size, size), size);
  }
  BOOST_TEST(failed_with(ends.a.post_loose(ends.to_b, 7, pattern(mib + 1)), errc::too_large));
  BOOST_TEST(failed_with(ends.a.post_loose(5, 7, bytes{}), errc::invalid_argument));
  BOOST_TEST(failed_with(ends.a.post_loose(0, reserved_tag, bytes{}), errc::invalid_argument));
}

ODEON_CONTRACT(a_loose_message_arrives_unless_it_is_lost) {
  ends.network().set_faults({});
  ends.b.subscribe(7, ends.inbox);
  for (const std::size_t size : {std::size_t{0}, std::size_t{100}, 10 * kib}) {
    ends.a.post_loose(ends.to_b, 7, pattern(size, size)).value();
    BOOST_TEST(is_pattern(ends.next(ends.inbox).data.view(), size, size), size);
  }
}

ODEON_CONTRACT(try_post_takes_only_what_leaves_at_once) {
  ends.b.subscribe(7, ends.inbox);
  ends.fence();
  BOOST_TEST(!ends.a.try_post(ends.to_b + 1, 7, bytes{}));
  BOOST_TEST(ends.a.try_post(ends.to_b, 7, pattern(100, 1)));
  BOOST_TEST(is_pattern(ends.next(ends.inbox).data.view(), 100, 1));
  if (ends.transport() == "self") return;
  const auto message = pattern(10 * kib);
  std::size_t taken = 0;
  while (taken * message.size() < beyond_any_ring && ends.a.try_post(ends.to_b, 7, message))
    ++taken;
  BOOST_TEST(taken * message.size() < beyond_any_ring);
  BOOST_TEST(!ends.a.has_backlog(ends.to_b));
  ends.a.post(ends.to_b, 8, pattern(beyond_any_ring)).value();
  BOOST_TEST(ends.a.has_backlog(ends.to_b));
  ends.fence();
  BOOST_TEST((ends.inbox.size() == taken && !ends.a.has_backlog(ends.to_b)));
}

BOOST_AUTO_TEST_CASE(a_damaged_or_incomplete_loose_message_never_arrives) {
  constexpr std::size_t count = 1000;
  faulty_pair ends{{.drop = 0.05, .duplicate = 0.1, .reorder = 0.1, .corrupt = 0.1}};
  for (std::size_t size = 1; size <= count; ++size) {
    ends.a.post_loose(ends.to_b, 7, pattern(5 * size, size)).value();
    ends.settle();
  }
  std::set<std::size_t> seen;
  while (const auto in = ends.inbox.pop()) {
    BOOST_TEST_REQUIRE(is_pattern(in->data.view(), in->size, in->size / 5));
    seen.insert(in->size);
  }
  BOOST_TEST((seen.size() > count / 2 && seen.size() < count));
  const sim_statistics& counts = ends.network().statistics();
  BOOST_TEST(std::min({counts.dropped, counts.duplicated, counts.reordered, counts.corrupted}) >
             0U);
}

BOOST_AUTO_TEST_CASE(the_repair_outlasts_heavy_faults) {
  faulty_pair ends{{.drop = 0.3, .duplicate = 0.2, .reorder = 0.3, .corrupt = 0.05, .delay = 1ms}};
  for (std::size_t i = 0; i < 500; ++i) ends.a.post(ends.to_b, 7, pattern(i * 20, i)).value();
  for (std::size_t i = 0; i < 500; ++i)
    BOOST_TEST_REQUIRE(is_pattern(ends.next(ends.inbox).data.view(), i * 20, i), i);
  ends.settle();
  BOOST_TEST((ends.inbox.empty() && ends.a.is_flushed()));
}

BOOST_AUTO_TEST_CASE(a_cut_in_either_direction_delays_and_repeats_nothing) {
  for (const bool cuts_answers : {false, true}) {
    faulty_pair ends{{}};
    ends.network().cut((cuts_answers ? ends.b : ends.a).address(),
                       (cuts_answers ? ends.a : ends.b).address());
    ends.a.post(ends.to_b, 7, pattern(100)).value();
    const time_point healing = ends.network().clock().now() + 3s;
    ends.drive_until([&] { return ends.network().clock().now() >= healing; });
    BOOST_TEST(ends.inbox.size() == (cuts_answers ? 1U : 0U));
    BOOST_TEST(!ends.a.is_flushed());
    // It backs off.
    BOOST_TEST(ends.network().statistics().sent < 40U);
    ends.network().heal();
    ends.settle();
    BOOST_TEST((ends.inbox.size() == 1 && ends.a.is_flushed()));
  }
}

BOOST_AUTO_TEST_CASE(a_peer_that_stays_silent_is_lost) {
  faulty_pair ends{{}};
  ends.fence();
  ends.a.subscribe(8, ends.sent);
  ends.network().cut(ends.b.address(), ends.a.address());
  ends.a.post(ends.to_b, 1, bytes{}).value();
  BOOST_TEST(failed_with(ends.next(ends.sent).status, errc::peer_lost, "does not answer"));
  BOOST_TEST(ends.a.is_flushed());
  BOOST_TEST(ends.next(ends.inbox).kind == event::peer_lost);
}

BOOST_AUTO_TEST_CASE(without_a_repair_there_are_only_loose_messages) {
  faulty_pair ends{{}};
  endpoint_options options = ends.options();
  options.repair = nullptr;
  endpoint& bare = ends.open(options);
  const peer_id to_b = bare.add_peer(ends.b.address()).value();
  BOOST_TEST((!bare.path_to(to_b).is_reliable && ends.a.path_to(ends.to_b).is_reliable));
  bare.post(to_b, 7, pattern(100 * kib)).value();
  BOOST_TEST(is_pattern(ends.next(ends.inbox).data.view(), 100 * kib));
  BOOST_TEST(failed_with(bare.post(to_b, 7, pattern(mib + 1)), errc::too_large));
  std::byte word{};
  BOOST_TEST(failed_with(bare.put(to_b, {}, 0, &word, {1}, ends.sent, nullptr), errc::unavailable,
                         "no repair"));
}

BOOST_AUTO_TEST_CASE(the_seed_decides_the_faults) {
  const auto run = [](std::uint64_t seed) {
    testbed bed{lossy_sim, seed};
    endpoint& here = bed.open();
    here.post(here.add_peer(bed.open().address()).value(), 7, pattern(mib)).value();
    bed.drive_until([&] { return here.is_flushed(); });
    return std::pair{bed.network().statistics().sent, bed.network().clock().now()};
  };
  const std::uint64_t seed = draw_seed();
  BOOST_TEST((run(seed) == run(seed) && run(seed) != run(seed + 1)));
}

BOOST_AUTO_TEST_CASE(impossible_faults_are_refused) {
  BOOST_CHECK_THROW(sim_network({.faults = {.drop = 0.1}}), error);
  BOOST_CHECK_THROW(sim_network({.datagrams = true, .faults = {.corrupt = 1.1}}), error);
  BOOST_CHECK_THROW(sim_network({.datagrams = true, .faults = {.delay = -1ns}}), error);
  two_ends ends{"sim"};
  BOOST_CHECK_THROW(ends.network().cut(ends.a.address(), ends.b.address()), error);
}

BOOST_AUTO_TEST_CASE(udp_reuses_the_place_of_a_forgotten_peer) {
  const auto open = [] { return ofi::open_udp_port("lo").value(); };
  const std::array ports{open(), open(), open()};
  datagram::datagram_router room{1, *ports[0], {}};
  const datagram::port::place first = room.meet(2, ports[1]->contact())->place;
  room.end(2);
  room.forget(2);
  BOOST_TEST(room.meet(3, ports[2]->contact())->place == first);
}

BOOST_AUTO_TEST_CASE(drivers_on_udp_may_sleep_whenever_they_are_idle) {
  constexpr std::size_t rounds = 200;
  two_ends ends{"ofi:udp"};
  ends.a.subscribe(8, ends.sent);
  ends.b.subscribe(7, ends.inbox);
  auto echo = std::async(std::launch::async, [&] {
    for (std::size_t round = 0; round < rounds; ++round) {
      sleep_until(ends.b, [&] { return !ends.inbox.empty(); });
      ends.b.post(ends.to_a, 8, std::move(ends.inbox.pop()->data)).value();
    }
    sleep_until(ends.b, [&] { return ends.b.is_flushed(); });
    ends.a.wake();
  });
  for (std::size_t round = 0; round < rounds; ++round) {
    ends.a.post(ends.to_b, 7, pattern(round * kib, round)).value();
    sleep_until(ends.a, [&] { return !ends.sent.empty(); });
    BOOST_TEST(is_pattern(ends.sent.pop()->data.view(), round * kib, round));
  }
  while (echo.wait_for(0s) != std::future_status::ready)
    if (!ends.a.progress()) ends.a.wait(1ms);
  echo.get();
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
