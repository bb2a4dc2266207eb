// What only `tcp` by address does. The contract suites and `resets` also run on it.

#include <sys/mman.h>
#include <sys/socket.h>

#include <cstring>

#include "fabric/memory_bed.hpp"
#include "memory/wire.hpp"
#include "transports/address.hpp"
#include "transports/mesh/handshake.hpp"
#include "transports/tcp/sockets.hpp"

namespace odeon::fabric::test {
namespace {

template <class T>
bytes bytes_of(const T& value) {
  return std::as_bytes(std::span{&value, 1});
}

/// An endpoint, and a peer of it that the test plays on a bare socket.
struct mock_peer : testbed {
  mock_peer() : testbed{addressed_tcp} { here.subscribe(7, inbox); }

  [[nodiscard]] unique_fd connect() const {
    const mesh::contact there = *mesh::parse_contact(*address.contact("tcp"));
    return tcp::connect_to(mesh::address_of(there).text(), duration::max()).value().socket;
  }

  [[nodiscard]] mesh::greeting call(std::uint64_t generation) const {
    return {.from = 1,
            .to = address.id(),
            .generation = generation,
            .listener = mesh::contact_at(tcp::own_address(listener))};
  }

  /// Over a new connection. Nothing, if the endpoint hangs up without a word.
  std::optional<mesh::greeting> greet(const mesh::greeting& words) {
    socket = connect();
    write(bytes_of(words));
    mesh::greeting_reader answer;
    int code = EAGAIN;
    drive_until([&] { return (code = answer.read(socket, words.from)) != EAGAIN; });
    return code == 0 ? std::optional{answer.words()} : std::nullopt;
  }

  mesh::greeting_kind answer_to(const mesh::greeting& words) {
    return greet(words).value_or(mesh::greeting{}).kind;
  }

  void write(bytes rest) {
    drive_until([&] {
      const ssize_t size = ::send(socket.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
      if (size > 0) rest = rest.subspan(static_cast<std::size_t>(size));
      return rest.empty();
    });
  }

  endpoint& here = open();
  address_view address = address_view::parse(here.address()).value();
  completion_queue& inbox = new_queue();
  unique_fd listener = tcp::listen_at("127.0.0.1:0").value().socket;
  unique_fd socket;
};

std::vector<std::byte> frame_of(const mesh::frame_header& header, bytes payload) {
  std::vector<std::byte> frame(sizeof header + payload.size());
  std::memcpy(frame.data(), &header, sizeof header);
  std::ranges::copy(payload, frame.begin() + sizeof header);
  return frame;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(tcp_by_address)

BOOST_AUTO_TEST_CASE(calls_that_cross_leave_one_connection) {
  for (int round = 0; round < 20; ++round) {
    two_ends ends{addressed_tcp};
    const auto before = open_descriptors();
    ends.a.subscribe(7, ends.sent);
    ends.b.subscribe(7, ends.inbox);
    ends.a.post(ends.to_b, 7, pattern(8, 1)).value();
    if (round % 2 == 0) ends.a.progress();
    ends.b.post(ends.to_a, 7, pattern(8, 2)).value();
    BOOST_TEST(is_pattern(ends.next(ends.inbox).data.view(), 8, 1));
    BOOST_TEST(is_pattern(ends.next(ends.sent).data.view(), 8, 2));
    ends.drive_until([&] { return open_descriptors() == before + 2; });
    ends.fence();
    ends.b.post(ends.to_a, 7, bytes{}).value();
    ends.next(ends.sent);
    // So that closing waits for no receipt.
    ends.a.drop(ends.to_b, "enough");
    ends.b.drop(ends.to_a, "enough");
  }
}

BOOST_AUTO_TEST_CASE(it_listens_on_its_interface_and_only_when_asked_to) {
  testbed bed{addressed_tcp};
  endpoint& here = bed.open();
  BOOST_TEST(here.interface() == "lo");
  BOOST_TEST(failed_with(here.listen("127.0.0.1:0"), errc::unavailable, "tcp_by_address"));

  endpoint_options options = bed.options();
  options.interface = "loft0";
  BOOST_TEST(failed_with(endpoint::open(options), errc::invalid_argument, "'loft0'"));
  options.tcp_by_address = false;
  endpoint& plain = bed.open(options);
  BOOST_TEST(plain.interface().empty());
  BOOST_TEST(failed_with(plain.add_peer(here.address()), errc::unavailable));
  BOOST_TEST(failed_with(here.add_peer(plain.address()), errc::unavailable));
}

BOOST_AUTO_TEST_CASE(a_long_send_stays_borrowed_until_the_peer_has_it) {
  two_ends ends{addressed_tcp};
  ends.fence();
  const auto message = pattern(300 * kib);
  ends.a.send(ends.to_b, 7, message, ends.sent).value();
  ends.a.send(ends.to_b, 7, {}, ends.sent).value();
  for (int turn = 0; turn < 1000; ++turn) ends.a.progress();
  BOOST_TEST((ends.sent.empty() && !ends.a.is_flushed()));
  BOOST_TEST(ends.next(ends.sent).size == message.size());
  BOOST_TEST(ends.next(ends.sent).size == 0U);
}

BOOST_AUTO_TEST_CASE(a_long_message_and_a_long_put_take_no_memory_at_either_end) {
  two_ends ends{addressed_tcp};
  const auto message = pattern(beyond_any_ring);
  std::vector<std::byte> into(message.size());
  target at{ends, backing::own_buffer, message.size()};
  const std::size_t before = heap_bytes();
  std::size_t most = before;
  ends.b.receive(ends.to_a, 7, into, ends.sent).value();
  ends.a.send(ends.to_b, 7, message, ends.sent).value();
  ends.drive_until([&] {
    most = std::max(most, heap_bytes());
    return ends.sent.size() == 2;
  });
  at.put(0, message).value();
  BOOST_TEST((same(into, message) && same(at.memory, message)));
  // A pool keeps the buffers that it has given out.
  BOOST_TEST(std::max(most, heap_bytes()) < before + 64 * kib);
}

BOOST_FIXTURE_TEST_CASE(a_stream_goes_on_from_any_byte, mock_peer) {
  const auto frame = frame_of({7, 200, 0, 200}, pattern(200));
  std::uint64_t generation = 0;
  for (std::size_t cut = 0; cut < frame.size(); ++cut) {
    std::vector<std::byte> into(200);
    if (cut % 2 == 0) here.receive(any_peer, 7, into, inbox).value();
    BOOST_TEST_REQUIRE(greet(call(++generation)).value().received == cut * frame.size());
    write(bytes{frame}.first(cut));
    // What the endpoint has not read of it is lost with the connection.
    if (cut % 3 != 0) here.wait(duration::zero());
    here.progress();
    const std::uint64_t had = greet(call(++generation)).value().received - cut * frame.size();
    BOOST_TEST_REQUIRE(had <= cut);
    write(bytes{frame}.subspan(had));
    const completion in = next(inbox);
    BOOST_TEST_REQUIRE(is_pattern(cut % 2 == 0 ? bytes{into} : in.data.view(), 200), cut);
  }
}

BOOST_FIXTURE_TEST_CASE(a_caller_without_the_address_gets_no_answer_and_no_number, mock_peer) {
  std::array<mesh::greeting, 4> wrong{call(1), call(1), call(1), call(1)};
  wrong[0].to ^= 1;
  wrong[1].start.back() ^= 1;
  wrong[2].kind = mesh::greeting_kind::welcome;
  wrong[3].listener.ip_version = 5;
  for (const mesh::greeting& each : wrong) BOOST_TEST(!greet(each).has_value());
  BOOST_TEST(failed_with(here.post(0, 7, bytes{}), errc::invalid_argument, "no such peer"));
}

BOOST_FIXTURE_TEST_CASE(silent_callers_hold_few_descriptors_and_keep_no_peer_out, mock_peer) {
  constexpr int count = 300;
  const auto before = open_descriptors();
  std::vector<unique_fd> silent;
  silent.reserve(count);
  for (int i = 0; i < count; ++i) silent.push_back(connect());
  BOOST_TEST((answer_to(call(1)) == mesh::greeting_kind::welcome));
  BOOST_TEST(open_descriptors() <= before + count + 258);
}

BOOST_FIXTURE_TEST_CASE(a_stale_call_is_refused_and_a_forgotten_peer_dismissed, mock_peer) {
  BOOST_TEST((answer_to(call(5)) == mesh::greeting_kind::welcome));
  const mesh::greeting refusal = greet(call(3)).value();
  BOOST_TEST((refusal.kind == mesh::greeting_kind::refusal && refusal.generation == 5));
  here.forget(0);
  mesh::greeting again = call(6);
  again.kind = mesh::greeting_kind::recall;
  BOOST_TEST((answer_to(again) == mesh::greeting_kind::dismissal));
}

BOOST_AUTO_TEST_CASE(a_frame_that_makes_no_sense_loses_its_sender) {
  constexpr std::uint32_t too_long = mesh::largest_packet + 1;
  for (const mesh::frame_header& header :
       {mesh::frame_header{7, 0, 0, 0, mesh::frame_kind{0}},
        {7, 0, 0, 0, mesh::frame_kind{5}},
        {7, 1, 0, 2},
        {7, too_long, 0, too_long},
        {7, 0, 1, 0},
        {7, 0, 0, 1, mesh::frame_kind::receipt},
        {reserved_tag, too_long, 0, 0, mesh::frame_kind::loan}}) {
    mock_peer peer;
    peer.greet(peer.call(1));
    peer.write(bytes_of(header));
    BOOST_TEST(failed_with(peer.next(peer.inbox).status, errc::malformed, "makes no sense"));
  }
}

BOOST_FIXTURE_TEST_CASE(a_call_for_bytes_that_were_never_sent_loses_the_peer, mock_peer) {
  mesh::greeting words = call(1);
  words.received = 1;
  greet(words);
  BOOST_TEST(failed_with(next(inbox).status, errc::malformed, "not in its stream"));
}

BOOST_FIXTURE_TEST_CASE(an_answer_to_a_put_that_is_still_lent_loses_the_peer, mock_peer) {
  greet(call(1));
  here.post(0, 7, bytes{}).value();
  const auto source = pattern(100 * kib);
  completion_queue& done = new_queue();
  here.put(0, {}, 0, source.data(), {source.size()}, done, nullptr).value();
  const memory_header answer{.kind = memory_message::answer};
  write(frame_of({reserved_tag, sizeof answer, 0, sizeof answer}, bytes_of(answer)));
  BOOST_TEST(failed_with(next(done).status, errc::malformed, "fits no request"));
}

BOOST_AUTO_TEST_CASE(a_peer_that_refuses_every_call_is_lost_after_the_reach_timeout) {
  testbed bed{addressed_tcp};
  endpoint_options options = bed.options();
  options.patience = duration::max();
  options.reach_timeout = std::chrono::milliseconds{200};
  endpoint& here = bed.open(options);
  // The port stays ours, and nobody listens at it.
  const unique_fd held =
      tcp::connect_to_itself(tcp::addresses_of("127.0.0.1:0").value().front()).value().socket;
  std::vector<std::byte> address{here.address().begin(), here.address().end()};
  const mesh::contact deaf = mesh::contact_at(tcp::own_address(held));
  std::memcpy(&address[address.size() - sizeof deaf], &deaf, sizeof deaf);
  constexpr std::size_t id_offset = 4;
  address[id_offset] ^= std::byte{1};

  completion_queue& inbox = bed.new_queue();
  here.subscribe(7, inbox);
  here.post(here.add_peer(address).value(), 7, bytes{}).value();
  sleep_until(here, [&] { return !inbox.empty(); });
  BOOST_TEST(failed_with(inbox.pop()->status, errc::peer_lost, "fails: Connection refused"));
  BOOST_TEST(here.is_flushed());
}

BOOST_AUTO_TEST_CASE(a_send_from_memory_that_cannot_be_read_fails_and_says_so) {
  two_ends ends{addressed_tcp};
  ends.fence();
  constexpr std::size_t size = 1024 * kib;
  void* const closed = ::mmap(nullptr, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  BOOST_TEST_REQUIRE(closed != MAP_FAILED);
  ends.a.send(ends.to_b, 7, {static_cast<const std::byte*>(closed), size}, ends.sent).value();
  BOOST_TEST(failed_with(ends.next(ends.sent).status, errc::invalid_argument, "borrows is gone"));
  ::munmap(closed, size);
}

BOOST_AUTO_TEST_CASE(a_peer_whose_connections_never_carry_anything_is_lost) {
  testbed bed{addressed_tcp};
  endpoint_options options = bed.options();
  options.patience = duration::max();
  options.reach_timeout = std::chrono::milliseconds{200};
  endpoint& here = bed.open(options);
  const unique_fd listener = tcp::listen_at("127.0.0.1:0").value().socket;
  const mesh::contact fickle = mesh::contact_at(tcp::own_address(listener));
  std::vector<std::byte> address{here.address().begin(), here.address().end()};
  std::memcpy(&address[address.size() - sizeof fickle], &fickle, sizeof fickle);
  constexpr std::size_t id_offset = 4;
  address[id_offset] ^= std::byte{1};
  const endpoint_id id = address_view::parse(address).value().id();

  completion_queue& inbox = bed.new_queue();
  here.subscribe(7, inbox);
  here.post(here.add_peer(address).value(), 7, bytes{}).value();
  // It welcomes each call, and hangs up.
  bed.drive_until([&] {
    if (const unique_fd socket = tcp::accept_from(listener, duration::max()).socket) {
      mesh::greeting_reader call;
      bed.drive_until([&] { return call.read(socket, id) != EAGAIN; });
      mesh::send_greeting(socket, {.from = id,
                                   .to = call.words().from,
                                   .generation = call.words().generation,
                                   .kind = mesh::greeting_kind::welcome,
                                   .listener = fickle});
    }
    return !inbox.empty();
  });
  BOOST_TEST(failed_with(inbox.pop()->status, errc::peer_lost, "before it carries anything"));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
