#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <random>

#include "fabric/testbed.hpp"

namespace odeon::fabric::test {
namespace {

auto open_with(std::vector<std::string> transports, std::string interface = "lo") {
  return endpoint::open({.transports = std::move(transports), .interface = std::move(interface)});
}

}  // namespace

BOOST_AUTO_TEST_SUITE(peers)

ODEON_ADDRESS_OR_SELF_CONTRACT(a_peer_keeps_its_number) {
  BOOST_TEST(ends.to_b == 0U);
  BOOST_TEST(ends.a.add_peer(ends.b.address()).value() == ends.to_b);
  BOOST_TEST(ends.a.transport_of(ends.to_b) == ends.transport());
}

ODEON_ADDRESS_CONTRACT(a_stranger_gets_a_number_and_an_answer) {
  endpoint& stranger = ends.open();
  const peer_id to_b = stranger.add_peer(ends.b.address()).value();
  ends.b.subscribe(7, ends.inbox);
  stranger.subscribe(8, ends.sent);
  stranger.post(to_b, 7, pattern(8)).value();

  const peer_id number = ends.next(ends.inbox).peer;
  BOOST_TEST(number == 1U);
  BOOST_TEST(ends.b.transport_of(number) == ends.transport());
  ends.b.post(number, 8, pattern(9)).value();
  const completion answer = ends.next(ends.sent);
  BOOST_TEST((answer.peer == to_b && is_pattern(answer.data.view(), 9)));
  BOOST_TEST(ends.b.add_peer(stranger.address()).value() == number);
}

ODEON_ADDRESS_OR_SELF_CONTRACT(an_endpoint_reaches_itself) {
  const peer_id itself = ends.a.add_peer(ends.a.address()).value();
  ends.a.subscribe(7, ends.inbox);
  ends.a.post(itself, 7, pattern(3 * mib)).value();
  const completion in = ends.next(ends.inbox);
  BOOST_TEST((in.peer == itself && is_pattern(in.data.view(), 3 * mib)));
}

ODEON_CONTRACT(an_unknown_number_is_refused) {
  for (const peer_id peer : {peer_id{1}, peer_id{1} << 31}) {
    BOOST_TEST(failed_with(ends.a.post(peer, 7, bytes{}), errc::invalid_argument, "no such peer"));
    BOOST_TEST(failed_with(ends.a.send(peer, 7, {}, ends.sent), errc::invalid_argument));
    BOOST_TEST(failed_with(ends.a.receive(peer, 7, {}, ends.sent), errc::invalid_argument));
    BOOST_CHECK_THROW(static_cast<void>(ends.a.transport_of(peer)), error);
  }
  BOOST_TEST(failed_with(ends.a.post(any_peer, 7, bytes{}), errc::invalid_argument));
  BOOST_TEST(ends.sent.empty());
}

ODEON_CONTRACT(a_damaged_address_is_refused) {
  const bytes good = ends.b.address();
  for (std::size_t size = 0; size < good.size(); ++size)
    BOOST_TEST(failed_with(ends.a.add_peer(good.first(size)), errc::invalid_argument), size);
  std::vector<std::byte> longer{good.begin(), good.end()};
  longer.emplace_back();
  BOOST_TEST(failed_with(ends.a.add_peer(longer), errc::invalid_argument));

  // Some changes name another endpoint, which is no error. Nothing is ever sent to those.
  std::mt19937_64 random{ends.seed()};
  for (int i = 0; i < 2000; ++i) {
    std::vector<std::byte> changed{good.begin(), good.end()};
    changed[random() % changed.size()] = static_cast<std::byte>(random());
    const result<peer_id> peer = ends.a.add_peer(changed);
    BOOST_TEST_REQUIRE((peer || failed_with(peer, errc::invalid_argument) ||
                        failed_with(peer, errc::unavailable)));
  }
  ends.fence();
}

ODEON_ADDRESS_CONTRACT(a_link_opens_on_first_use) {
  endpoint& c = ends.open();
  const auto before = open_descriptors();
  const peer_id to_c = ends.a.add_peer(c.address()).value();
  int turns = 0;
  ends.drive_until([&] { return ends.transport() == "sim" || ++turns > 100; });
  BOOST_TEST(open_descriptors() == before);

  c.subscribe(7, ends.inbox);
  ends.a.post(to_c, 7, bytes{}).value();
  ends.next(ends.inbox);
  const bool has_sockets = ends.transport() == "shm" || ends.transport().ends_with("tcp");
  BOOST_TEST((open_descriptors() > before) == has_sockets);
}

BOOST_AUTO_TEST_CASE(closing_leaves_no_descriptor) {
  for (const char* transport : {"self", "shm", "tcp", addressed_tcp, ofi_under_test()}) {
    // libfabric keeps a few of its own once it is loaded.
    two_ends{transport}.fence();
    const auto before = open_descriptors();
    two_ends{transport}.fence();
    BOOST_TEST(open_descriptors() == before, transport);
  }
}

BOOST_AUTO_TEST_CASE(a_silent_peer_costs_little) {
  // Just past a doubling of every table, and with the largest record, which is ofi's.
  constexpr std::size_t count = 4100;
  two_ends ends{"ofi:tcp"};
  std::vector<std::byte> address{ends.b.address().begin(), ends.b.address().end()};
  std::mt19937_64 random{ends.seed()};
  const std::size_t before = heap_bytes();
  for (peer_id i = 1; i <= count; ++i) {
    constexpr std::size_t id_offset = 4;
    const std::uint64_t id = random();
    std::memcpy(&address[id_offset], &id, sizeof id);
    BOOST_TEST_REQUIRE(ends.a.add_peer(address).value() == i);
  }
  BOOST_TEST(heap_bytes() - before < 128 * count);
}

BOOST_AUTO_TEST_CASE(each_peer_gets_the_first_transport_that_reaches_it) {
  testbed bed{"shm"};
  const auto open = [&](std::vector<std::string> transports) -> endpoint& {
    return bed.open({.transports = std::move(transports), .interface = "lo"});
  };
  endpoint& all = open({"self", "shm", "ofi:tcp"});
  const std::array<std::pair<endpoint*, std::string_view>, 3> others{
      {{&all, "self"},
       {&open({"ofi:tcp", "shm"}), "shm"},
       {&open({"self", "ofi:tcp"}), "ofi:tcp"}}};
  completion_queue& inbox = bed.new_queue();
  for (const auto& [other, transport] : others) {
    const peer_id peer = all.add_peer(other->address()).value();
    BOOST_TEST(all.transport_of(peer) == transport);
    other->subscribe(7, inbox);
    all.post(peer, 7, pattern(100, peer)).value();
    BOOST_TEST(is_pattern(bed.next(inbox).data.view(), 100, peer));
  }
  BOOST_TEST(
      failed_with(all.add_peer(open({"self"}).address()), errc::unavailable, "shm, ofi:tcp"));
}

BOOST_AUTO_TEST_CASE(shm_does_not_reach_another_host) {
  testbed bed{"shm"};
  const bytes near = bed.open().address();
  std::vector<std::byte> far{near.begin(), near.end()};
  // The address ends with the identity of its host.
  far.back() ^= std::byte{1};
  BOOST_TEST(failed_with(bed.open().add_peer(far), errc::unavailable));
}

BOOST_AUTO_TEST_CASE(bad_options_are_named) {
  BOOST_TEST(failed_with(open_with({}), errc::invalid_argument));
  BOOST_TEST(failed_with(open_with({"pigeon"}), errc::invalid_argument, "'pigeon'"));
  BOOST_TEST(failed_with(open_with({"ofi:"}), errc::invalid_argument, "'ofi:'"));
  BOOST_TEST(failed_with(open_with({"shm", "shm"}), errc::invalid_argument, "twice"));
  BOOST_TEST(failed_with(open_with({"sim"}), errc::invalid_argument, "network"));
  BOOST_TEST(failed_with(open_with({"sim", "shm"}), errc::invalid_argument, "'shm'"));
  BOOST_TEST(failed_with(open_with({"ofi:pigeon"}), errc::unavailable, "provider 'pigeon'"));
  BOOST_TEST(failed_with(open_with({"ofi:tcp"}, "loft0"), errc::invalid_argument, "'loft0'"));
}

BOOST_AUTO_TEST_CASE(datagrams_with_no_repair_say_that_they_are_unreliable) {
  const auto first = open_with({"ofi:udp"}).value();
  const auto second = open_with({"ofi:udp"}).value();
  const peer_path path = first->path_to(first->add_peer(second->address()).value());
  BOOST_TEST((!path.is_reliable && !path.has_rdma));
  BOOST_TEST(path.datagram_size > 1000U);
}

BOOST_AUTO_TEST_CASE(libfabric_leaves_signals_alone) {
  const auto loaded = open_with({"ofi:tcp"}).value();
  for (const int signal : {SIGINT, SIGTERM}) {
    struct sigaction action{};
    BOOST_TEST_REQUIRE(::sigaction(signal, nullptr, &action) == 0);
    BOOST_TEST((action.sa_handler == SIG_DFL || action.sa_handler == SIG_IGN));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
