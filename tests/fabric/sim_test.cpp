#include <filesystem>
#include <tuple>

#include "fabric/testbed.hpp"

namespace odeon::fabric::test {
namespace {

using namespace std::chrono_literals;

/// The addresses, then who heard what from whom and when, as eight endpoints write to each other.
auto record_a_run(std::uint64_t seed) {
  constexpr std::size_t count = 8;
  testbed bed{"sim", seed};
  completion_queue& inbox = bed.new_queue();
  std::vector<endpoint*> ends;
  std::vector<std::byte> addresses;
  for (std::size_t i = 0; i < count; ++i) {
    endpoint& end = *ends.emplace_back(&bed.open());
    end.subscribe(i, inbox);
    addresses.insert(addresses.end(), end.address().begin(), end.address().end());
  }
  for (endpoint* from : ends)
    for (std::size_t to = 0; to < count; ++to)
      from->post(from->add_peer(ends[to]->address()).value(), to, pattern(to * 30 * kib)).value();

  std::vector<std::tuple<tag, peer_id, time_point>> heard;
  while (heard.size() < count * count) {
    const completion in = bed.next(inbox);
    heard.emplace_back(in.tag, in.peer, bed.network().clock().now());
  }
  return std::pair{addresses, heard};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(simulation)

BOOST_AUTO_TEST_CASE(the_seed_decides_the_run) {
  const std::uint64_t seed = draw_seed();
  const auto run = record_a_run(seed);
  BOOST_TEST((record_a_run(seed) == run));
  const auto other = record_a_run(seed + 1);
  BOOST_TEST((other.first != run.first && other.second != run.second));
}

BOOST_AUTO_TEST_CASE(a_packet_takes_its_latency) {
  sim_network network{{.latency = 5ms, .jitter = 0ms}};
  completion_queue inbox;
  const auto here =
      endpoint::open({.transports = {"sim"}, .interface = {}, .network = &network}).value();
  here->subscribe(7, inbox);
  BOOST_TEST(!network.next_arrival());

  const time_point due = network.clock().now() + 5ms;
  here->post(here->add_peer(here->address()).value(), 7, bytes{}).value();
  BOOST_TEST((network.next_arrival() == due));
  network.clock().advance_to(due - 1ns);
  here->wait(duration::max());
  BOOST_TEST((!here->progress() && inbox.empty()));
  network.clock().advance_to(due);
  BOOST_TEST((here->progress() && inbox.size() == 1 && !network.next_arrival()));
}

BOOST_AUTO_TEST_CASE(negative_times_are_refused) {
  BOOST_CHECK_THROW(sim_network({.latency = -1ns}), error);
  BOOST_CHECK_THROW(sim_network({.jitter = -1ns}), error);
}

BOOST_AUTO_TEST_CASE(another_network_is_out_of_reach) {
  testbed one{"sim"};
  testbed other{"sim", one.seed() + 1};
  BOOST_TEST(failed_with(one.open().add_peer(other.open().address()), errc::unavailable));
}

BOOST_AUTO_TEST_CASE(a_first_message_to_a_closed_endpoint_finds_it_lost) {
  two_ends ends{"sim"};
  ends.close(ends.b);
  ends.a.subscribe(7, ends.inbox);
  ends.a.post(ends.to_b, 7, bytes{}).value();
  BOOST_TEST(ends.next(ends.inbox).kind == event::peer_lost);
}

BOOST_AUTO_TEST_CASE(thousands_of_endpoints_need_no_descriptors) {
  constexpr std::size_t count = 4096;
  const auto descriptors = [] {
    return std::distance(std::filesystem::directory_iterator{"/proc/self/fd"}, {});
  };
  const auto before = descriptors();
  testbed bed{"sim"};
  endpoint_options options = bed.options();
  options.transports = {"self", "sim"};
  completion_queue& inbox = bed.new_queue();
  std::vector<endpoint*> ring;
  for (std::size_t i = 0; i < count; ++i)
    ring.emplace_back(&bed.open(options))->subscribe(7, inbox);
  for (std::size_t i = 0; i < count; ++i) {
    const peer_id next = ring[i]->add_peer(ring[(i + 1) % count]->address()).value();
    ring[i]->post(next, 7, pattern(8)).value();
  }
  bed.network().clock().advance_to(bed.network().clock().now() + 1ms);
  bed.drive_until([&] { return inbox.size() == count; });
  BOOST_TEST(descriptors() == before);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
