// An endpoint on `tcp` by address: greetings, frames cut anywhere, and streams that are resumed.

#include <sys/socket.h>

#include "fuzz/endpoint_user.hpp"
#include "fuzz/target.hpp"
#include "transports/address.hpp"
#include "transports/mesh/handshake.hpp"
#include "transports/tcp/sockets.hpp"

namespace odeon::fuzz {
namespace {

namespace mesh = fabric::mesh;
namespace tcp = fabric::tcp;
using detail::unique_fd;

enum class action : std::uint8_t {
  call,    ///< The endpoint's user makes a call.
  dial,    ///< The peer makes a new connection, and greets.
  answer,  ///< It accepts the endpoint's connection, and greets.
  raw,     ///< It writes any bytes.
  packet,  ///< It writes a packet or a loan that confirms all that came, cut in two anywhere.
  reset,
  count
};

/// The fields of a greeting that the fuzzer chooses.
struct greeting_fields {
  std::uint8_t kind = 1;
  std::uint8_t generation = 1;
  std::uint8_t from = 0;
  /// How far the position that it asks for lies before or beyond what it has read.
  std::int8_t error = 0;
};

/// What follows `action::packet`.
struct packet_fields {
  std::uint8_t cut = 0;
  std::uint8_t is_loan = 0;
};

fabric::endpoint_options mesh_options() {
  return {.transports = {"tcp"}, .interface = "lo", .tcp_by_address = true};
}

/// The fuzzer's bytes never name an address: a greeting is heard only if it has the endpoint's
/// random id, and those that we write name our own listener.
class mesh_under_test {
 public:
  mesh_under_test() {
    const auto address = fabric::address_view::parse(user_.endpoint().address()).value();
    id_ = address.id();
    const auto there = mesh::parse_contact(address.contact("tcp").value_or(bytes{}));
    name_ = mesh::address_of(there.value_or(mesh::contact{})).text();
  }

  void act(step& next) {
    switch (next.choose<action>()) {
      case action::call:
        user_.call(next);
        break;
      case action::dial:
        greet(tcp::connect_to(name_, duration::max()).value().socket, next);
        break;
      case action::answer:
        greet(tcp::accept_from(listener_, duration::max()).socket, next);
        break;
      case action::raw:
        write(next.rest());
        break;
      case action::packet:
        write_packet(next);
        break;
      default:
        socket_ = {};
    }
    user_.settle();
  }

  bool finish() {
    socket_ = {};
    listener_ = {};
    // Or closing would wait for their receipts.
    for (fabric::peer_id peer = 0; peer < most_peers; ++peer)
      user_.endpoint().drop(peer, "the end");
    return user_.finish();
  }

 private:
  static constexpr fabric::peer_id most_peers = 2;

  void greet(unique_fd socket, step& next) {
    if (!socket) return;
    socket_ = std::move(socket);
    // A reset leaves no TIME_WAIT, of which a long run would have more than there are ports.
    const linger reset{1, 0};
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_LINGER, &reset, sizeof reset);
    const auto fields = next.take<greeting_fields>();
    write(join(mesh::greeting{.from = 1U + fields.from % most_peers,
                              .to = id_,
                              .generation = fields.generation,
                              .received = received_ + static_cast<std::uint64_t>(fields.error),
                              .kind = mesh::greeting_kind{fields.kind},
                              .listener = mesh::contact_at(tcp::own_address(listener_))}));
    ::recv(socket_.get(), nullptr, sizeof(mesh::greeting), MSG_TRUNC);
  }

  void write(bytes part) {
    // Once the endpoint has hung up this fails, which is all the same to us.
    ::send(socket_.get(), part.data(), part.size(), MSG_NOSIGNAL);
    user_.settle();
  }

  void write_packet(step& next) {
    const auto fields = next.take<packet_fields>();
    const owned_packet piece = user_.packet_from(next);
    constexpr std::size_t beyond_any_message = std::size_t{2} << 20;
    for (ssize_t size = 0;
         (size = ::recv(socket_.get(), nullptr, beyond_any_message, MSG_TRUNC)) > 0; user_.settle())
      received_ += static_cast<std::uint64_t>(size);
    mesh::frame_header header{piece.label, piece.remaining, received_, 0, mesh::frame_kind::loan};
    if (fields.is_loan % 2 == 0) {
      header.kind = mesh::frame_kind::packet;
      header.size = static_cast<std::uint32_t>(piece.payload.size());
    }
    const blob whole = join(header, piece.payload);
    const bytes first = bytes{whole}.first(std::min<std::size_t>(fields.cut, whole.size()));
    write(first);
    write(bytes{whole}.subspan(first.size()));
  }

  endpoint_user user_{mesh_options()};
  unique_fd listener_ = tcp::listen_at("127.0.0.1:0").value().socket;
  fabric::endpoint_id id_ = 0;
  std::string name_;
  unique_fd socket_;
  std::uint64_t received_ = 0;
};

}  // namespace

bool play(std::span<step> steps) {
  mesh_under_test test;
  for (step& next : steps) test.act(next);
  return test.finish();
}

std::vector<script> seeds() {
  std::vector<script> all;
  const auto talks = endpoint_user::conversations();
  for (const auto& talk : talks) {
    for (const std::uint8_t cut : {std::uint8_t{0}, std::uint8_t{20}, std::uint8_t{100}}) {
      script& seed = all.emplace_back().add(action::dial, greeting_fields{});
      for (const blob& call : talk.calls) seed.add(action::call, call);
      // The stream is resumed by our call, by the endpoint's, or not at all.
      if (cut == 20) seed.add(action::dial, greeting_fields{2, 2});
      if (cut == 100) seed.add(action::reset).add(action::answer, greeting_fields{3, 2});
      for (const blob& packet : talk.packets) seed.add(action::packet, packet_fields{cut}, packet);
    }
  }
  // A loan that lands in a receive.
  all.emplace_back()
      .add(action::dial, greeting_fields{})
      .add(action::call, endpoint_user::receive_call())
      .add(action::raw, mesh::frame_header{1, 150, 0, 0, mesh::frame_kind::loan}, blob(100))
      .add(action::raw, blob(50), mesh::frame_header{0, 0, 0, 0, mesh::frame_kind::receipt});
  return all;
}

}  // namespace odeon::fuzz
