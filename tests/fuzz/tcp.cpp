// An endpoint on `tcp`: the bytes of a connection, cut anywhere, with and without a guard.

#include <poll.h>
#include <sys/socket.h>

#include "fuzz/endpoint_user.hpp"
#include "fuzz/target.hpp"
#include "transports/tcp/sockets.hpp"
#include "transports/tcp/stream_reader.hpp"

namespace odeon::fuzz {
namespace {

namespace tcp = fabric::tcp;
using detail::check;
using detail::unique_fd;

enum class action : std::uint8_t {
  call,    ///< The endpoint's user makes a call.
  raw,     ///< The peer writes any bytes.
  packet,  ///< It writes a packet as a link would, cut in two anywhere.
  trust,
  hang_up,
  count
};

fabric::endpoint_options options_for(bool is_guarded) {
  fabric::endpoint_options options;
  options.transports = {"tcp"};
  options.guarded = is_guarded;
  return options;
}

/// The fuzzer's bytes never name an address: the one connection goes to our own listener.
class tcp_under_test {
 public:
  explicit tcp_under_test(bool is_guarded) : user_{options_for(is_guarded)} {
    fabric::endpoint& here = user_.endpoint();
    socket_ = tcp::connect_to(here.listen("127.0.0.1:0").value(), duration::max()).value().socket;
    // A reset leaves no TIME_WAIT, of which a long run would have more than there are ports.
    const linger reset{1, 0};
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    pollfd connected{socket_.get(), POLLOUT, 0};
    check(::poll(&connected, 1, 60'000) == 1, "the endpoint listens");
    while (here.origin_of(0).empty()) user_.settle();
    here.stop_listening();
  }

  void act(step& next) {
    switch (next.choose<action>()) {
      case action::call:
        user_.call(next);
        break;
      case action::raw:
        write(next.rest());
        break;
      case action::packet:
        write_packet(next);
        break;
      case action::trust:
        user_.endpoint().trust(0);
        break;
      default:
        socket_ = {};
    }
    user_.settle();
  }

  bool finish() {
    socket_ = {};
    return user_.finish();
  }

 private:
  void write(bytes part) {
    // Once the endpoint has hung up this fails, which is all the same to us.
    ::send(socket_.get(), part.data(), part.size(), MSG_NOSIGNAL);
    user_.settle();
  }

  void write_packet(step& next) {
    const std::size_t cut = next.take<std::uint8_t>();
    const owned_packet piece = user_.packet_from(next);
    const blob whole = is_within_message_
                           ? piece.payload
                           : join(tcp::message_header{piece.label, piece.remaining}, piece.payload);
    is_within_message_ = piece.payload.size() < piece.remaining;
    const bytes first = bytes{whole}.first(std::min(cut, whole.size()));
    write(first);
    write(bytes{whole}.subspan(first.size()));
  }

  endpoint_user user_;
  unique_fd socket_;
  bool is_within_message_ = false;
};

}  // namespace

bool play(std::span<step> steps) {
  if (steps.empty()) return false;
  tcp_under_test test{steps.front().take<std::uint8_t>() % 2 != 0};
  for (step& next : steps.subspan(1)) test.act(next);
  return test.finish();
}

std::vector<script> seeds() {
  using byte = std::uint8_t;
  std::vector<script> all;
  for (const auto& talk : endpoint_user::conversations()) {
    for (const byte cut : {byte{0}, byte{5}, byte{20}}) {
      script& seed = all.emplace_back().add(byte{0}).add(action::raw, tcp::preamble);
      for (const blob& call : talk.calls) seed.add(action::call, call);
      for (const blob& packet : talk.packets) seed.add(action::packet, cut, packet);
    }
  }
  all.emplace_back()
      .add(byte{1})
      .add(action::raw, tcp::preamble, tcp::message_header{0, 1}, byte{1})
      .add(action::trust)
      .add(action::raw, tcp::message_header{0, 0});
  return all;
}

}  // namespace odeon::fuzz
