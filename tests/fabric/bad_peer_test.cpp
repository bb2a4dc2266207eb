#include <sys/mman.h>

#include <array>
#include <cstring>
#include <deque>
#include <random>

#include "fabric/testbed.hpp"
#include "memory/wire.hpp"
#include "transports/address.hpp"
#include "transports/ofi/port.hpp"
#include "transports/ofi/session.hpp"
#include "transports/shm/ring.hpp"
#include "transports/shm/segment.hpp"
#include "transports/shm/socket.hpp"

namespace odeon::fabric::test {
namespace {

constexpr endpoint_id mock_id = 42;

/// An endpoint with one good peer, to which a mock speaks.
struct host : two_ends {
  explicit host(std::string transport) : two_ends{std::move(transport)} { b.subscribe(7, inbox); }

  /// Whether the mock is lost next, for that reason, while the good peer is still heard.
  bool loses_mock(errc code) {
    const completion loss = next(inbox);
    fence();
    return loss.kind == event::peer_lost && loss.peer != to_a && failed_with(loss.status, code);
  }

  address_view target = address_view::parse(b.address()).value();
};

/// A mock that writes its own ring.
struct shm_host : host {
  static constexpr std::size_t segment_bytes = shm::segment_size(shm::least_bulk_bytes);

  shm_host() : host{"shm"} {}

  void greet(const unique_fd& with, std::uint64_t bulk_bytes = shm::least_bulk_bytes) const {
    BOOST_TEST_REQUIRE((shm::connect_to(socket, target.id()) == shm::attempt::done));
    const shm::greeting hello{mock_id, target.id(), bulk_bytes};
    BOOST_TEST_REQUIRE((shm::send_greeting(socket, hello, with) == shm::attempt::done));
  }

  void write(const packet& piece) {
    BOOST_TEST_REQUIRE((writer.write(piece) == shm::ring_writer::outcome::written));
  }

  unique_fd socket = shm::open_socket().value();
  unique_fd segment = shm::create_segment(segment_bytes).value();
  shm::mapping memory = shm::mapping::open(segment, segment_bytes).value();
  shm::ring& ring = memory.as<shm::ring>();
  shm::ring_writer writer{ring, shm::least_bulk_bytes};
};

/// A mock that writes its own frames.
struct ofi_host : host {
  ofi_host() : host{"ofi:tcp"} {}

  void write_raw(bytes header, bytes payload) {
    drive_until([&] {
      listen();
      return port->send(address, header, payload, stream) == ofi::port::outcome::posted;
    });
  }

  void listen() {
    for (ofi::slot* done : port->reap()) {
      if (done->is_receive && !done->has_failed)
        std::memcpy(&heard.emplace_back(), done->data, sizeof(ofi::frame_header));
      port->release(*done);
    }
  }

  /// Passes over frames of other kinds.
  ofi::frame_header read(ofi::frame_kind kind) {
    drive_until([&] {
      listen();
      while (!heard.empty() && heard.front().kind != kind) heard.pop_front();
      return !heard.empty();
    });
    const ofi::frame_header found = heard.front();
    heard.pop_front();
    return found;
  }

  void write(ofi::frame_kind kind, const packet& piece) {
    const ofi::frame_header header{mock_id, sent, received, piece.label, piece.remaining, kind};
    write_raw(std::as_bytes(std::span{&header, 1}), piece.payload);
    sent += ofi::load_of(piece.payload);
  }

  /// For a frame that has no place in the stream.
  void signal(ofi::frame_kind kind) {
    const ofi::frame_header header{mock_id, sent, received, target.id(), 0, kind};
    write_raw(std::as_bytes(std::span{&header, 1}), port->name());
  }

  void greet() { write(ofi::frame_kind::hello, {target.id(), 0, port->name()}); }

  std::unique_ptr<ofi::port> port = ofi::port::open("tcp", "lo").value();
  fi_addr_t address = port->resolve(target.contact("ofi:tcp").value()).value();
  ofi::session stream;
  std::uint32_t sent = 0;
  std::uint32_t received = 0;
  std::deque<ofi::frame_header> heard;
};

}  // namespace

BOOST_AUTO_TEST_SUITE(bad_peer)

BOOST_AUTO_TEST_CASE(a_cell_with_an_impossible_size) {
  for (const std::uint32_t size : {std::uint32_t{shm::cell::inline_bytes + 1}, ~std::uint32_t{0},
                                   shm::cell::in_bulk | std::uint32_t{shm::largest_piece + 1}}) {
    shm_host with;
    with.write({7, 8, pattern(8)});
    with.write({7, 8, pattern(8)});
    with.ring.cells[1].size = size;
    with.greet(with.segment);
    BOOST_TEST(is_pattern(with.next(with.inbox).data.view(), 8));
    BOOST_TEST(with.loses_mock(errc::malformed));
  }
}

BOOST_AUTO_TEST_CASE(packets_that_make_no_message) {
  const auto payload = pattern(200);
  const packet first{7, 1000, payload};
  for (const packet& second :
       {packet{7, 801, payload}, packet{8, 800, payload}, packet{7, 200, payload},
        packet{7, 800, {}}, packet{7, 1, payload}}) {
    shm_host with;
    with.write(first);
    with.write(second);
    with.greet(with.segment);
    BOOST_TEST(with.loses_mock(errc::malformed));
  }
}

BOOST_FIXTURE_TEST_CASE(a_huge_size_is_not_taken_on_trust, shm_host) {
  write({7, endpoint_options{}.max_message, pattern(200)});
  greet(segment);
  socket = {};
  BOOST_TEST(loses_mock(errc::peer_lost));
}

BOOST_AUTO_TEST_CASE(a_ring_of_random_bytes) {
  std::mt19937_64 random{draw_seed()};
  for (int round = 0; round < 20; ++round) {
    shm_host with;
    std::uint32_t stamp = 0;
    for (shm::cell& each : with.ring.cells) {
      each.stamp = ++stamp;
      each.size =
          static_cast<std::uint32_t>(random() % 120) | (random() % 8 == 0 ? shm::cell::in_bulk : 0);
      each.label = random() % 2;
      for (std::byte& filler : each.data) filler = static_cast<std::byte>(random() % 64 == 0);
    }
    with.greet(with.segment);
    with.socket = {};
    BOOST_TEST(with.next(with.inbox).kind == event::peer_lost);
    with.fence();
  }
}

BOOST_FIXTURE_TEST_CASE(a_segment_that_could_shrink, shm_host) {
  const unique_fd unsealed{::memfd_create("mock", MFD_CLOEXEC)};
  BOOST_TEST_REQUIRE(::ftruncate(unsealed.get(), segment_bytes) == 0);
  greet(unsealed);
  BOOST_TEST(loses_mock(errc::malformed));
}

BOOST_AUTO_TEST_CASE(a_segment_of_the_wrong_size) {
  for (const std::uint64_t claimed : {std::uint64_t{0}, shm::least_bulk_bytes - 1,
                                      shm::most_bulk_bytes, std::uint64_t{1} << 63}) {
    shm_host with;
    with.greet(with.segment, claimed);
    BOOST_TEST(with.loses_mock(errc::malformed));
  }
}

BOOST_FIXTURE_TEST_CASE(a_caller_that_greets_late_holds_up_nobody, shm_host) {
  BOOST_TEST_REQUIRE((shm::connect_to(socket, target.id()) == shm::attempt::done));
  fence();
  write({7, 8, pattern(8)});
  const shm::greeting hello{mock_id, target.id(), shm::least_bulk_bytes};
  BOOST_TEST_REQUIRE((shm::send_greeting(socket, hello, segment) == shm::attempt::done));
  BOOST_TEST(is_pattern(next(inbox).data.view(), 8));
}

BOOST_FIXTURE_TEST_CASE(a_reader_that_claims_too_much, shm_host) {
  for (std::size_t i = 0; i < shm::cell_count; ++i) write({});
  BOOST_TEST((writer.write({}) == shm::ring_writer::outcome::full));
  ring.cells_read = shm::cell_count + 1;
  BOOST_TEST((writer.write({}) == shm::ring_writer::outcome::corrupt));
}

BOOST_AUTO_TEST_CASE(one_sided_messages_that_make_no_sense) {
  using enum memory_message;
  const std::vector<std::pair<memory_header, std::ptrdiff_t>> headers_and_extra_bytes{
      {{.kind = update}, -1},
      {{.kind = memory_message{99}}, 0},
      {{.kind = put, .size = 8, .first = 8}, 7},
      {{.kind = put, .detail = 1}, 15},
      {{.kind = get, .detail = 8}, 128},
      {{.kind = get, .size = 1 << 30, .first = 1 << 30}, 0},
      {{.kind = answer}, 0},
      {{.kind = grant}, 0},
      {{.kind = recall}, 0}};
  for (const auto& [header, extra] : headers_and_extra_bytes) {
    shm_host with;
    buffer message = start_message(with.b.buffers(), header, 128);
    std::ranges::fill_n(message.data() + sizeof header, 128, std::byte{});
    message.resize(static_cast<std::size_t>(std::ptrdiff_t{sizeof header} + extra));
    with.write({reserved_tag, message.size(), message.view()});
    with.greet(with.segment);
    BOOST_TEST(with.loses_mock(errc::malformed));
  }
}

BOOST_FIXTURE_TEST_CASE(a_piece_outside_its_pattern_changes_nothing, ofi_host) {
  std::array<std::uint64_t, 2> words{};
  const region first = b.register_memory(std::as_writable_bytes(std::span{words}.first(1))).value();
  greet();
  for (const std::uint64_t position : {std::uint64_t{1}, std::uint64_t{8}, ~std::uint64_t{0}}) {
    buffer message = start_message(b.buffers(),
                                   {.kind = memory_message::put,
                                    .size = 8,
                                    .region = first.key().id,
                                    .first = 8,
                                    .second = position},
                                   8);
    std::ranges::fill_n(message.data() + sizeof(memory_header), 8, std::byte{1});
    write(ofi::frame_kind::data, {reserved_tag, message.size(), message.view()});
  }
  write(ofi::frame_kind::data, {7, 8, pattern(8)});
  BOOST_TEST(next(inbox).kind == event::message);
  BOOST_TEST((words[0] == 0 && words[1] == 0));
}

BOOST_FIXTURE_TEST_CASE(frames_before_a_good_hello_are_ignored, ofi_host) {
  write_raw(pattern(3), {});
  write(ofi::frame_kind::data, {7, 1, pattern(1)});
  write(ofi::frame_kind::hello, {target.id() + 1, 0, port->name()});
  write(ofi::frame_kind::hello, {target.id(), 0, port->name().first(5)});
  sent = 0;
  greet();
  write(ofi::frame_kind::data, {7, 8, pattern(8)});
  BOOST_TEST(is_pattern(next(inbox).data.view(), 8));
}

BOOST_FIXTURE_TEST_CASE(a_gap_is_asked_for_until_it_is_filled_and_repeats_are_dropped, ofi_host) {
  greet();
  const std::uint32_t gap = sent;
  sent += ofi::load_of(pattern(8));
  write(ofi::frame_kind::data, {7, 8, pattern(8, 1)});
  for (int i = 0; i < 2; ++i) BOOST_TEST(read(ofi::frame_kind::resend).received == gap);
  BOOST_TEST(inbox.empty());

  for (const std::uint64_t count : {2U, 3U}) {
    sent = gap;
    for (std::uint64_t i = 0; i < count; ++i) write(ofi::frame_kind::data, {7, 8, pattern(8, i)});
  }
  for (std::uint64_t i = 0; i < 3; ++i) BOOST_TEST(is_pattern(next(inbox).data.view(), 8, i));
}

BOOST_FIXTURE_TEST_CASE(a_probe_shows_that_the_hello_was_lost, ofi_host) {
  sent = ofi::load_of(port->name());
  signal(ofi::frame_kind::probe);
  BOOST_TEST(read(ofi::frame_kind::resend).received == 0U);
  sent = 0;
  greet();
  write(ofi::frame_kind::data, {7, 8, pattern(8)});
  BOOST_TEST(is_pattern(next(inbox).data.view(), 8));
}

BOOST_FIXTURE_TEST_CASE(a_position_beyond_the_window_ends_the_link, ofi_host) {
  greet();
  sent += 2 * ofi::session::window;
  write(ofi::frame_kind::data, {7, 8, pattern(8)});
  BOOST_TEST(loses_mock(errc::peer_lost));
  read(ofi::frame_kind::dismissal);
}

BOOST_FIXTURE_TEST_CASE(a_position_that_was_never_sent_confirms_nothing, ofi_host) {
  greet();
  write(ofi::frame_kind::data, {7, 8, pattern(8)});
  b.post(next(inbox).peer, 9, pattern(8)).value();
  const std::uint32_t start = read(ofi::frame_kind::data).position;
  const std::uint32_t end = start + ofi::load_of(pattern(8));
  for (const std::uint32_t claimed : {end + 1, ~std::uint32_t{0}, end - 1, start}) {
    received = claimed;
    signal(ofi::frame_kind::resend);
  }
  const ofi::frame_header again = read(ofi::frame_kind::data);
  BOOST_TEST((again.position == start && again.label == 9U));
  // Without a receipt, it keeps asking for one.
  for (int i = 0; i < 2; ++i) BOOST_TEST(read(ofi::frame_kind::probe).position == end);
  BOOST_TEST(inbox.empty());
}

BOOST_FIXTURE_TEST_CASE(a_farewell_inside_a_message_fails_its_receive, ofi_host) {
  std::array<std::byte, 16> into{};
  b.receive(any_peer, 7, into, inbox).value();
  greet();
  write(ofi::frame_kind::data, {7, 16, pattern(8)});
  write(ofi::frame_kind::farewell, {});
  const completion in = next(inbox);
  BOOST_TEST((in.kind == event::received && failed_with(in.status, errc::peer_lost)));
  BOOST_TEST(loses_mock(errc::peer_lost));
}

BOOST_FIXTURE_TEST_CASE(a_frame_of_an_unknown_kind_ends_the_link, ofi_host) {
  greet();
  write(ofi::frame_kind{99}, {7, 8, pattern(8)});
  BOOST_TEST(loses_mock(errc::peer_lost));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace odeon::fabric::test
