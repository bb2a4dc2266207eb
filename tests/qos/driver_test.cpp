#include <stdexcept>

#include "odeon/fabric/sim_network.hpp"
#include "odeon/qos/ack_repair.hpp"
#include "odeon/qos/channel_driver.hpp"
#include "qos/set_pair.hpp"
#include "support/paths.hpp"
#include "support/process.hpp"

namespace odeon::qos::test {
namespace {

struct driven_way {
  std::string transport;
  fabric::repair_factory repair = ack_repair;
  bool is_lossy = false;
};

std::vector<driven_way> driven_ways() {
  return {{"shm"},
          {"ofi:tcp"},
          {"ofi:udp"},
          {"ofi:udp", nullptr},
          {"sim"},
          {"sim", ack_repair, true},
          {"sim", nullptr, true}};
}

/// Two drivers in this thread, and the events of each.
struct driver_pair {
  explicit driver_pair(driven_way chosen)
      : way{std::move(chosen)},
        network{{.seed = draw_seed(), .datagrams = way.is_lossy}},
        a{open(of_a)},
        b{open(of_b)},
        to_b{a.endpoint().add_peer(b.endpoint().address()).value()} {
    if (way.is_lossy)
      network.set_faults({.drop = 0.1, .duplicate = 0.05, .reorder = 0.1, .corrupt = 0.02});
  }

  channel_driver open(std::vector<channel_event>& log) {
    return {fabric::endpoint::open({.transports = {way.transport},
                                    .interface = "lo",
                                    .network = &network,
                                    .repair = way.repair})
                .value(),
            [&log](fabric::peer_id, channel_event& each) { log.push_back(std::move(each)); },
            {.time = way.transport == "sim" ? &network.clock() : nullptr}};
  }

  void drive_until(const std::function<bool()>& is_done) {
    const time_point deadline = real_clock{}.now() + 60s;
    while (!is_done()) {
      if (real_clock{}.now() >= deadline) throw std::runtime_error{"the event never came"};
      const bool moved = a.progress();
      if (b.progress() || moved || way.transport != "sim") continue;
      const time_point next = std::min({network.next_arrival().value_or(never), a.due(), b.due()});
      if (next == never) throw std::runtime_error{"the simulation is idle"};
      network.clock().advance_to(next);
    }
  }

  driven_way way;
  fabric::sim_network network;
  std::vector<channel_event> of_a;
  std::vector<channel_event> of_b;
  channel_driver a;
  channel_driver b;
  fabric::peer_id to_b;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(driver)

BOOST_AUTO_TEST_CASE(a_channel_carries_all_on_every_transport) {
  constexpr std::uint64_t count = 2000;
  const auto size_of = [](std::uint64_t i) { return i % 500 == 1 ? 3000 * kib : i; };
  for (const driven_way& way : driven_ways()) {
    for (const attributes& wanted :
         {attributes(ack{}), attributes(ack{.after_handler = true}), attributes(noop{})}) {
      if (wanted.type == "noop" && way.repair == nullptr) continue;
      BOOST_TEST_INFO_SCOPE(wanted.type << " on " << way.transport);
      driver_pair ends{way};
      channel_set& set = ends.a.channels(ends.to_b);
      const channel_id channel = set.open(wanted).value();
      fabric::buffer_pool& pool = ends.a.endpoint().buffers();
      for (std::uint64_t i = 0; i < count; ++i)
        set.send(channel, i, i, pattern(pool, size_of(i), i), ends.a.now()).value();
      set.close(channel);
      ends.drive_until([&] { return ends.a.is_flushed() && ends.b.is_flushed(); });
      BOOST_TEST_REQUIRE((ends.of_a.size() == count + 2 && ends.of_b.size() == count + 2));
      for (std::uint64_t i = 0; i < count; ++i) {
        const channel_event& in = ends.of_b[i + 1];
        BOOST_TEST_REQUIRE(
            (in.label == i && in.payload.size() == size_of(i) && is_pattern(in.payload.view(), i)));
        BOOST_TEST_REQUIRE((ends.of_a[i + 1].token == i && ends.of_a[i + 1].status));
      }
    }
  }
}

BOOST_AUTO_TEST_CASE(closing_one_driver_fails_the_sends_of_both) {
  for (const char* transport : {"shm", "ofi:udp", "sim"}) {
    driver_pair ends{{transport}};
    channel_set& set = ends.a.channels(ends.to_b);
    const channel_id channel = set.open(ack{}).value();
    ends.drive_until([&] { return !ends.of_a.empty(); });
    set.send(channel, 1, 0, {}, ends.a.now()).value();
    ends.b.channels(0).send(ends.of_b.at(0).channel, 2, 0, {}, ends.b.now()).value();
    ends.b.close();
    BOOST_TEST(failed_with(ends.of_b.at(1).status, errc::shutdown));
    ends.drive_until([&] { return ends.of_a.size() == 3; });
    BOOST_TEST(failed_with(ends.of_a[1].status, errc::peer_lost, "channel 1 to peer 0"));
  }
}

BOOST_AUTO_TEST_CASE(a_forgotten_peer_leaves_nothing_to_the_next_with_its_number) {
  driver_pair ends{{"shm"}};
  ends.a.channels(ends.to_b).open(ack{}).value();
  ends.drive_until([&] { return !ends.of_a.empty(); });
  ends.a.forget(ends.to_b);
  BOOST_TEST(failed_with(ends.of_a.at(1).status, errc::peer_lost, "forgotten"));
  std::vector<channel_event> of_c;
  channel_driver c = ends.open(of_c);
  const fabric::peer_id to_c = ends.a.endpoint().add_peer(c.endpoint().address()).value();
  BOOST_TEST(to_c == ends.to_b);
  BOOST_TEST(ends.a.channels(to_c).open(ack{}).value() == 1U);
}

BOOST_AUTO_TEST_CASE(a_peer_that_talks_nonsense_is_dropped) {
  driver_pair ends{{"sim"}};
  ends.a.channels(ends.to_b).open(ack{}).value();
  ends.drive_until([&] { return !ends.of_a.empty(); });
  ends.a.endpoint().post(ends.to_b, driver_options{}.tag, blob(3, std::byte{0xff})).value();
  ends.drive_until([&] { return ends.of_b.size() == 2; });
  BOOST_TEST(failed_with(ends.of_b[1].status, errc::malformed));
  BOOST_TEST(failed_with(ends.b.endpoint().post(0, 1, fabric::bytes{}), errc::peer_lost));
}

BOOST_AUTO_TEST_CASE(the_example_needs_no_actors) {
  for (const std::string transport : {"shm", "ofi:tcp", "ofi:udp"}) {
    BOOST_TEST_INFO_SCOPE(transport);
    const auto ended = odeon::test::run(
        {"env", "LD_DEBUG=files", odeon::test::program_path("odeon-channel-pipe"), transport});
    BOOST_TEST(ended.status == 0);
    BOOST_TEST(ended.out == "over " + transport + ": 10000 messages were acknowledged\n");
    BOOST_TEST(odeon::test::contains(ended.err, "file=libc.so"));
    BOOST_TEST(!odeon::test::contains(ended.err, "libcaf"));
  }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::qos::test
