// An endpoint on `shm`: greetings, both ends of a ring, and the keys of shared pages.

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/random.hpp"
#include "fuzz/endpoint_user.hpp"
#include "fuzz/target.hpp"
#include "memory/key.hpp"
#include "support/raw_knock.hpp"
#include "transports/address.hpp"
#include "transports/shm/ring.hpp"
#include "transports/shm/segment.hpp"
#include "transports/shm/socket.hpp"

namespace odeon::fuzz {
namespace {

namespace shm = fabric::shm;
using detail::check;
using detail::unique_fd;

enum class action : std::uint8_t {
  call,       ///< The endpoint's user makes a call.
  greet,      ///< The peer greets, with any size of ring and one of the kinds of `segment`.
  stranger,   ///< Another connection brings any bytes, with up to three descriptors.
  packet,     ///< The peer writes packets with the real writer.
  cell,       ///< The same for one, whose cell it then overwrites with any bytes.
  positions,  ///< It says anything about how far it has read the endpoint's ring.
  key,        ///< It hands over a key to its shared pages, with any size and flags.
  hang_up,
  count
};

enum class segment : std::uint8_t { ring, too_small, unsealed, count };

constexpr std::size_t ring_size = shm::segment_size(shm::least_bulk_bytes);
constexpr std::uint64_t pages_id = 9;

/// The endpoint answers a peer at the socket that its id names. So the peer's id is never the
/// fuzzer's choice, and is one at which this target listens.
class shm_under_test {
 public:
  void act(step& next) {
    switch (next.choose<action>()) {
      case action::call:
        user_.call(next);
        break;
      case action::greet:
        greet(next);
        break;
      case action::stranger:
        call_as_stranger(next);
        break;
      case action::packet: {
        const int repeats = next.take<std::uint8_t>();
        const owned_packet piece = user_.packet_from(next);
        for (int i = 0; i <= repeats; ++i) write(piece.view());
        break;
      }
      case action::cell:
        overwrite_cell(next);
        break;
      case action::positions:
        claim_positions(next);
        break;
      case action::key:
        map_key(next);
        break;
      default:
        socket_ = {};
    }
    user_.settle();
  }

  bool finish() { return user_.finish(); }

 private:
  [[nodiscard]] unique_fd connect() const {
    unique_fd socket = shm::open_socket().value();
    check(shm::connect_to(socket, target_) == shm::attempt::done, "the endpoint listens");
    return socket;
  }

  void greet(step& next) {
    const segment kind = next.choose<segment>();
    const shm::greeting hello{id_, target_ + next.take<std::uint8_t>(), next.take<std::uint64_t>()};
    unique_fd other;
    if (kind == segment::too_small) other = shm::create_segment(ring_size - 1).value();
    if (kind == segment::unsealed) other = unique_fd{::memfd_create("unsealed", MFD_CLOEXEC)};
    unique_fd socket = connect();
    check(shm::send_greeting(socket, hello, other ? other : segment_) == shm::attempt::done,
          "a greeting is sent");
    if (!socket_) socket_ = std::move(socket);
  }

  void call_as_stranger(step& next) {
    const unique_fd socket = connect();
    // The connection is accepted before its first record comes.
    user_.settle();
    const std::size_t copies = next.take<std::uint8_t>() % 4U;
    const blob record = next.rest();
    // It could find the endpoint's id in a comparison, and then name any sender.
    if (step{record}.take<shm::greeting>().to == target_) return;
    const test::raw_knock sent{socket.get(), record, copies};
    user_.settle();
    check(sent.is_closed(), "a bad greeting leaves no descriptor open");
  }

  bool write(const fabric::packet& piece) {
    const bool is_written = writer_.write(piece) == shm::ring_writer::outcome::written;
    cells_written_ += is_written ? 1 : 0;
    return is_written;
  }

  void overwrite_cell(step& next) {
    if (!write({})) return;
    shm::cell& last = memory_.as<shm::ring>().cells[(cells_written_ - 1) % shm::cell_count];
    last.stamp += next.take<std::uint8_t>();
    last.size = next.take<std::uint32_t>();
    last.label = next.take<fabric::tag>();
    last.data = next.take<decltype(last.data)>();
  }

  void claim_positions(step& next) {
    if (!answers_) {
      answer_socket_ = shm::accept_from(listener_);
      shm::greeting hello;
      unique_fd file;
      if (shm::receive_greeting(answer_socket_, hello, file) != shm::attempt::done) return;
      answers_ = shm::mapping::open(file, sizeof(shm::ring)).value();
    }
    auto& ring = answers_->as<shm::ring>();
    ring.cells_read = next.take<std::uint64_t>();
    ring.bulk_read = next.take<std::uint64_t>();
    ring.reader_asleep = memory_.as<shm::ring>().writer_asleep = next.take<std::uint8_t>();
    shm::ring_doorbell(answer_socket_);
  }

  /// A key names a descriptor of a process, which is always one that was made here.
  void map_key(step& next) {
    const auto page = static_cast<std::size_t>(::sysconf(_SC_PAGESIZE));
    const std::uint64_t id = pages_id + next.take<std::uint8_t>();
    const unique_fd pages =
        shm::create_segment(page + sizeof id, fmt::format("odeon-{:016x}", id).c_str()).value();
    check(::pwrite(pages.get(), &id, sizeof id, static_cast<off_t>(page)) == sizeof id,
          "the pages are published");
    auto route = next.take<fabric::key_route>();
    route.owner += id_;
    route.pid = ::getpid();
    route.descriptor = route.descriptor == 0 ? pages.get() : segment_.get();
    const std::span<std::byte> mapped =
        user_.endpoint().mapped(0, {id, std::bit_cast<decltype(fabric::memory_key::route)>(route)});
    check(mapped.size() <= page, "no more is mapped than the pages hold");
    std::ranges::fill(mapped, std::byte{1});
  }

  fabric::endpoint_id id_ = fabric::random_word().value();
  unique_fd listener_ = shm::listen_as(id_).value();
  endpoint_user user_{{}};
  fabric::endpoint_id target_ = fabric::address_view::parse(user_.endpoint().address())->id();

  unique_fd socket_;
  unique_fd segment_ = shm::create_segment(ring_size).value();
  shm::mapping memory_ = shm::mapping::open(segment_, ring_size).value();
  shm::ring_writer writer_{memory_.as<shm::ring>(), shm::least_bulk_bytes};
  std::size_t cells_written_ = 0;

  unique_fd answer_socket_;
  std::optional<shm::mapping> answers_;
};

}  // namespace

bool play(std::span<step> steps) {
  shm_under_test test;
  for (step& next : steps) test.act(next);
  return test.finish();
}

std::vector<script> seeds() {
  using byte = std::uint8_t;
  const script greeted =
      script{}.add(action::greet, segment::ring, byte{0}, std::uint64_t{shm::least_bulk_bytes});
  std::vector<script> all;
  for (const auto& talk : endpoint_user::conversations()) {
    script& seed = all.emplace_back(greeted);
    for (const blob& call : talk.calls) seed.add(action::call, call);
    for (const blob& packet : talk.packets) seed.add(action::packet, byte{0}, packet);
    seed.add(action::positions, std::uint64_t{1}, std::uint64_t{0}, byte{1});
  }
  all.emplace_back(greeted)
      .add(action::stranger, byte{1}, shm::greeting{})
      .add(action::key, byte{0}, fabric::key_route{.size = 4000, .is_shared = 1})
      .add(action::call, endpoint_user::receive_call())
      .add(action::cell, byte{0}, shm::cell::in_bulk | 100U, fabric::tag{1}, std::uint64_t{100});
  return all;
}

}  // namespace odeon::fuzz
