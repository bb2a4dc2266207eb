// An endpoint on a `sim` of datagrams, which reads them as `ofi:udp` does: envelopes, fragments,
// the ACK protocol that repairs them, and the packets inside.

#include "fuzz/endpoint_user.hpp"
#include "fuzz/target.hpp"
#include "odeon/fabric/sim_network.hpp"
#include "odeon/qos/ack_repair.hpp"
#include "transports/address.hpp"
#include "transports/datagram/envelope.hpp"
#include "transports/datagram/fragments.hpp"
#include "transports/sim/sim_transport.hpp"

namespace odeon::fuzz {
namespace {

using fabric::datagram::content;
using fabric::datagram::envelope;

enum class action : std::uint8_t {
  call,    ///< The endpoint's user makes a call.
  raw,     ///< Any bytes arrive.
  sealed,  ///< Any kind, contact and body arrive, with a good checksum.
  packet,  ///< The peer gives a packet to its own repair.
  stream,  ///< What that repair has to send arrives, as a `passage` says.
  hear,    ///< It reads what the endpoint has sent, but for the losses in a mask.
  wait,    ///< Time passes.
  count
};

/// The rest of the step is XORed into the first datagram, from `offset` on.
struct passage {
  std::uint8_t losses = 0;  ///< A bit for each datagram, again and again.
  std::uint8_t offset = 0;
};

/// The most datagrams that one step moves.
constexpr unsigned burst = 48;

bool is_lost(std::uint8_t losses, unsigned number) {
  return (losses >> number % 8 & 1) != 0;
}

class datagrams_under_test {
 public:
  explicit datagrams_under_test(bool is_repaired) : user_{options(is_repaired)} {}

  void act(step& next) {
    switch (next.choose<action>()) {
      case action::call:
        user_.call(next);
        break;
      case action::raw:
        port_->send(target_, next.rest());
        break;
      case action::sealed: {
        const auto kind = next.take<content>();
        const blob contact(next.take<std::uint8_t>() / 128U);
        send(kind, contact, next.rest());
        break;
      }
      case action::packet: {
        const owned_packet piece = user_.packet_from(next);
        if (stream_ && stream_->has_room())
          stream_->send(pool_.copy(join(piece.label, piece.remaining, piece.payload)));
        break;
      }
      case action::stream:
        send_stream(next);
        break;
      case action::hear:
        hear(next.take<std::uint8_t>());
        break;
      default:
        pass(std::chrono::microseconds{1} * (std::int64_t{1} << next.take<std::uint8_t>() % 23U));
    }
    pass(std::chrono::microseconds{2});
  }

  bool finish() { return user_.finish(); }

 private:
  fabric::endpoint_options options(bool is_repaired) {
    fabric::endpoint_options chosen;
    chosen.transports = {"sim"};
    chosen.network = &network_;
    chosen.patience = std::chrono::seconds{2};
    if (is_repaired) chosen.repair = qos::ack_repair;
    return chosen;
  }

  [[nodiscard]] time_point now() { return network_.clock().now(); }

  void pass(duration time) {
    network_.clock().advance_to(now() + time);
    user_.settle();
  }

  void send(content kind, bytes contact, bytes body) {
    const std::size_t start = envelope::header_size + contact.size();
    blob room = join(blob(start), body);
    port_->send(target_, envelope{id_, kind, contact, body}.seal(room, start, target_));
  }

  void send_stream(step& next) {
    const auto way = next.take<passage>();
    blob damage = next.rest();
    for (unsigned number = 0; stream_ && number < burst; ++number) {
      blob body(port_->largest() - envelope::header_size);
      body.resize(stream_->write(body, now()));
      if (body.empty()) return;
      if (!damage.empty()) body.resize(std::max(body.size(), way.offset + damage.size()));
      for (std::size_t i = 0; i < damage.size(); ++i) body[way.offset + i] ^= damage[i];
      damage.clear();
      if (!is_lost(way.losses, number)) send(content::stream, {}, body);
    }
  }

  void hear(std::uint8_t losses) {
    for (unsigned number = 0; number < burst; ++number) {
      const std::optional<bytes> datagram = port_->receive();
      if (!datagram) return;
      if (datagram->empty() || is_lost(losses, number)) continue;
      const std::optional<envelope> wrapped = envelope::open(*datagram, id_);
      detail::check(wrapped && wrapped->from == target_, "the endpoint seals its datagrams");
      std::vector<fabric::buffer> arrived;
      // It may be told of segments that only the fuzzer has sent.
      if (stream_ && wrapped->kind == content::stream &&
          !stream_->read(wrapped->body, now(), arrived))
        stream_.reset();
    }
  }

  fabric::sim_network network_{{.datagrams = true}};
  fabric::endpoint_id id_ = fabric::next_sim_id(network_);
  std::unique_ptr<fabric::datagram::port> port_ = fabric::open_sim_port(id_, network_);
  fabric::buffer_pool pool_;
  std::unique_ptr<fabric::repair> stream_ =
      qos::ack_repair(port_->largest() - envelope::header_size, pool_);
  endpoint_user user_;
  fabric::endpoint_id target_ = fabric::address_view::parse(user_.endpoint().address())->id();
};

}  // namespace

/// The first step says whether the endpoint has a repair.
bool play(std::span<step> steps) {
  if (steps.empty()) return false;
  datagrams_under_test test{steps.front().take<std::uint8_t>() % 2 != 0};
  for (step& next : steps.subspan(1)) test.act(next);
  return test.finish();
}

std::vector<script> seeds() {
  using byte = std::uint8_t;
  const auto introduced = [](bool is_repaired) {
    return script{}.add(is_repaired).add(action::sealed, content::whole, byte{0}, fabric::tag{0});
  };
  std::vector<script> all;
  script& fragments = all.emplace_back(introduced(false));
  fragments.add(action::call, endpoint_user::receive_call());
  for (const std::uint16_t index : std::array<std::uint16_t, 3>{2, 0, 1}) {
    fragments.add(action::sealed, content::fragment, byte{0},
                  fabric::datagram::fragment_header{1, 0, 29, index, 3}, blob(index == 2 ? 9 : 10));
  }
  for (const auto& talk : endpoint_user::conversations()) {
    for (const byte losses : {byte{0}, byte{0b101}}) {
      script& seed = all.emplace_back(introduced(true));
      for (const blob& call : talk.calls) seed.add(action::call, call);
      for (const blob& packet : talk.packets) seed.add(action::packet, packet);
      for (const byte lost : {losses, byte{0}, byte{0}})
        seed.add(action::hear, lost).add(action::stream, passage{lost}).add(action::wait, byte{17});
    }
  }
  return all;
}

}  // namespace odeon::fuzz
