#include <linux/filter.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <cstring>
#include <set>

#include "fabric/clients_bed.hpp"
#include "memory/wire.hpp"
#include "transports/tcp/sockets.hpp"
#include "transports/tcp/stream_reader.hpp"

namespace odeon::fabric::test {
namespace {

constexpr duration brief_patience = std::chrono::milliseconds{200};

void await_socket(const unique_fd& socket, short events) {
  pollfd wanted{socket.get(), events, 0};
  BOOST_TEST_REQUIRE(::poll(&wanted, 1, 60'000) == 1);
}

unique_fd raw_call(const std::string& name) {
  unique_fd socket = tcp::connect_to(name, duration::max()).value().socket;
  await_socket(socket, POLLOUT);
  return socket;
}

void say(const unique_fd& socket, bytes said) {
  BOOST_TEST_REQUIRE(::send(socket.get(), said.data(), said.size(), MSG_NOSIGNAL) ==
                     std::ssize(said));
}

/// The start of a stream, up to the first byte of its first message.
std::vector<std::byte> opening(tag label, std::uint64_t size) {
  const tcp::message_header header{label, size};
  std::vector<std::byte> start(tcp::preamble.size() + sizeof header);
  std::memcpy(start.data(), tcp::preamble.data(), tcp::preamble.size());
  std::memcpy(&start[tcp::preamble.size()], &header, sizeof header);
  return start;
}

/// From now on the kernel ignores all that comes for this socket, as a dead host would.
void play_dead(const unique_fd& socket) {
  sock_filter drop_all = BPF_STMT(BPF_RET | BPF_K, 0);
  const sock_fprog program{1, &drop_all};
  BOOST_TEST_REQUIRE(
      ::setsockopt(socket.get(), SOL_SOCKET, SO_ATTACH_FILTER, &program, sizeof program) == 0);
}

/// How often the driver comes round in that time. One that does not sleep does so many thousand
/// times.
int rounds_during(duration span, endpoint& driven) {
  int rounds = 0;
  for (const time_point end = real_clock{}.now() + span; real_clock{}.now() < end; ++rounds)
    if (!driven.progress()) driven.wait(end - real_clock{}.now());
  return rounds;
}

struct tcp_bed : front_bed {
  tcp_bed() : front_bed{"tcp"} {}

  endpoint& open_impatient() {
    endpoint_options hasty = options();
    hasty.patience = brief_patience;
    endpoint& opened = open(hasty);
    opened.subscribe(label, theirs);
    return opened;
  }

  completion_queue& theirs = new_queue();
};

bool has_ipv6(boost::unit_test::test_unit_id /*unit*/) {
  return static_cast<bool>(tcp::listen_at("[::1]:0"));
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(tcp_sockets, tcp_bed)

BOOST_AUTO_TEST_CASE(a_refused_connection_is_a_loss_that_says_so) {
  // The port of a connected socket is one at which nobody can listen.
  const std::string nowhere = front.origin_of(dial().number);
  endpoint& client = open();
  client.subscribe(label, theirs);
  for (const int posts : {0, 1, 3}) {
    const peer_id peer = client.dial(nowhere).value();
    for (int i = 0; i < posts; ++i) client.post(peer, label, pattern(8)).value();
    BOOST_TEST(failed_with(loss_of(peer, theirs), errc::peer_lost, "connection refused"));
    BOOST_TEST(client.origin_of(peer) == nowhere);
    BOOST_TEST(client.is_flushed());
  }
}

BOOST_AUTO_TEST_CASE(another_hosts_address_cannot_be_listened_at) {
  BOOST_TEST(failed_with(open().listen("192.0.2.1:0"), errc::not_found, "192.0.2.1:0"));
}

BOOST_AUTO_TEST_CASE(ipv6_works, *boost::unit_test::precondition(has_ipv6)) {
  front.stop_listening();
  name = front.listen("[::1]:0").value();
  const visitor caller = dial();
  chat(caller);
  BOOST_TEST((name.starts_with("[::1]:") && front.origin_of(caller.number).starts_with("[::1]:")));
}

BOOST_AUTO_TEST_CASE(garbage_loses_its_sender_at_once) {
  const auto text = [](std::string_view said) {
    const bytes all = std::as_bytes(std::span{said});
    return std::vector<std::byte>{all.begin(), all.end()};
  };
  std::vector<std::byte> later_version = opening(label, 0);
  later_version[tcp::preamble.size() - 1] = std::byte{9};
  const std::array<std::tuple<std::vector<std::byte>, errc, const char*>, 7> cases{
      {{text("GET / HTTP/1.1\r\nHost: here\r\n\r\n"), errc::malformed, "does not speak"},
       {text("\n"), errc::malformed, "does not speak"},
       {later_version, errc::malformed, "version 9 of Odeon's TCP format, and this is version 1"},
       {opening(99, 8), errc::malformed, "tag 99"},
       {opening(label, ~std::uint64_t{0}), errc::too_large, "4096"},
       {opening(reserved_tag, 100), errc::malformed, "before it was trusted"},
       {opening(reserved_tag, mib), errc::malformed, "fits no packet"}}};
  for (const auto& [said, code, why] : cases) {
    const unique_fd socket = raw_call(name);
    say(socket, said);
    const peer_id peer = next(inbox).peer;
    BOOST_TEST(failed_with(loss_of(peer, inbox), code, why), why);
    await_socket(socket, POLLRDHUP);
  }
  chat(dial());
}

BOOST_AUTO_TEST_CASE(a_message_may_come_a_byte_at_a_time) {
  const unique_fd socket = raw_call(name);
  const peer_id peer = next(inbox).peer;
  std::vector<std::byte> stream = opening(label, 20);
  for (const std::byte each : pattern(20)) stream.push_back(each);
  for (const std::byte each : stream) {
    BOOST_TEST_REQUIRE(inbox.empty());
    say(socket, {&each, 1});
    while (!front.progress()) front.wait(patience);
  }
  const completion in = next(inbox);
  BOOST_TEST((in.peer == peer && is_pattern(in.data.view(), 20)));
}

BOOST_AUTO_TEST_CASE(a_peer_is_heard_without_its_driver_and_before_its_message_is_whole) {
  const visitor caller = admit();
  chat(caller);
  static_cast<void>(caller.here.has_heard(caller.to_front));
  BOOST_TEST(!caller.here.has_heard(caller.to_front));

  // It is more than the sockets hold, and the sender is never driven.
  constexpr std::size_t size = std::size_t{24} << 20;
  front.post(caller.number, label, pattern(size)).value();
  int heard_early = 0;
  for (const time_point limit = real_clock{}.now() + patience; caller.inbox.empty();) {
    BOOST_REQUIRE((real_clock{}.now() < limit));
    heard_early += caller.here.has_heard(caller.to_front) ? 1 : 0;
    front.keep_alive(caller.number, label);
    caller.here.progress();
  }
  BOOST_TEST(heard_early > 1);
  BOOST_TEST(is_pattern(next(caller.inbox).data.view(), size));
  front.keep_alive(caller.number, label);
  BOOST_TEST(next(caller.inbox).size == 0U);
}

BOOST_AUTO_TEST_CASE(a_flood_does_not_hold_up_the_others) {
  const visitor flooder = admit();
  const visitor modest = admit();
  constexpr std::size_t count = 10'000;
  for (std::size_t i = 0; i < count; ++i)
    flooder.here.post(flooder.to_front, label, pattern(kib)).value();
  BOOST_TEST(next(inbox).peer == flooder.number);
  modest.here.post(modest.to_front, label, bytes{}).value();
  std::size_t ahead = 0;
  while (next(inbox).peer != modest.number) ++ahead;
  BOOST_TEST(ahead < count / 4);
}

BOOST_AUTO_TEST_CASE(a_peer_that_asks_for_memory_and_never_reads_is_lost) {
  auto memory = pattern(100 * kib);
  front_bed strict{"tcp", mib};
  const region lent = strict.front.register_memory(memory).value();
  const unique_fd socket = raw_call(strict.name);
  const peer_id peer = strict.next(strict.inbox).peer;
  strict.front.trust(peer);

  // An honest endpoint would wait for answers after 1 MiB.
  struct framed {
    tcp::message_header start;
    memory_header body;
  };
  const framed request{{reserved_tag, sizeof(memory_header)},
                       {.kind = memory_message::get,
                        .size = 100 * kib,
                        .region = lent.key().id,
                        .first = 100 * kib}};
  const std::vector requests(beyond_any_ring / memory.size(), request);
  say(socket, std::as_bytes(std::span{tcp::preamble}));
  say(socket, std::as_bytes(std::span{requests}));
  BOOST_TEST(failed_with(strict.loss_of(peer, strict.inbox), errc::overloaded, "too slowly"));
}

BOOST_AUTO_TEST_CASE(two_hundred_idle_clients_are_served_and_cost_little) {
  constexpr std::size_t count = 200;
  chat(dial());
  const std::size_t before = heap_bytes();
  std::vector<unique_fd> callers;
  callers.reserve(count);
  for (std::size_t i = 0; i < count; ++i) {
    say(callers.emplace_back(raw_call(name)), opening(label, 0));
    const peer_id peer = next(inbox).peer;
    BOOST_TEST_REQUIRE(next(inbox).peer == peer);
    front.post(peer, label, pattern(8)).value();
  }
  for (const unique_fd& each : callers) await_socket(each, POLLIN);
  BOOST_TEST(heap_bytes() <= before + count * kib);
}

BOOST_AUTO_TEST_CASE(a_server_without_descriptors_sleeps_and_then_accepts) {
  front_bed local{"shm"};
  local.chat(local.admit());
  // Both of its listeners have a caller waiting.
  const visitor near = local.admit();
  near.here.post(near.to_front, label, pattern(8)).value();
  const unique_fd far = raw_call(local.name);
  int rounds = 0;
  {
    // The standard streams hold these.
    const no_descriptors_left limit{3};
    rounds = rounds_during(std::chrono::milliseconds{100}, local.front);
  }
  BOOST_TEST(rounds < 100);
  BOOST_TEST(local.inbox.empty());
  sleep_until(local.front, [&] { return local.inbox.size() == 2; });
  const std::set kinds{local.inbox.pop()->kind, local.inbox.pop()->kind};
  BOOST_TEST((kinds == std::set{event::message, event::accepted}));
}

BOOST_AUTO_TEST_CASE(a_peer_that_only_does_not_read_is_not_taken_for_dead) {
  endpoint& client = open_impatient();
  const peer_id server = client.dial(name).value();
  front.trust(next(inbox).peer);
  client.post(server, label, pattern(beyond_any_ring)).value();
  rounds_during(6 * brief_patience, client);
  BOOST_TEST(theirs.empty());
  BOOST_TEST(!client.is_flushed());
  BOOST_TEST(is_pattern(next(inbox).data.view(), beyond_any_ring));
}

BOOST_AUTO_TEST_CASE(a_dead_host_is_found_while_connecting_sending_or_idle) {
  endpoint& client = open_impatient();
  const tcp::named_socket listener = tcp::listen_at("127.0.0.1:0").value();
  std::vector<unique_fd> dead;
  const auto call_a_dying_host = [&] {
    const peer_id peer = client.dial(listener.address).value();
    await_socket(listener.socket, POLLIN);
    play_dead(dead.emplace_back(tcp::accept_from(listener.socket, duration::max()).socket));
    return peer;
  };
  call_a_dying_host();
  client.post(call_a_dying_host(), label, pattern(8)).value();
  play_dead(listener.socket);
  client.dial(listener.address).value();

  sleep_until(client, [&] { return theirs.size() == 3; });
  while (const auto loss = theirs.pop())
    BOOST_TEST(failed_with(loss->status, errc::peer_lost, "timed out"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
