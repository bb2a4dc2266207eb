// An endpoint on `ofi`, over a mock of libfabric: addresses, the exchange's frames, packets, and
// one-sided requests, answers and leases.

#include <rdma/fi_errno.h>

#include "fuzz/endpoint_user.hpp"
#include "fuzz/mock_provider.hpp"
#include "fuzz/target.hpp"
#include "transports/address.hpp"
#include "transports/ofi/frame.hpp"

namespace odeon::fuzz {
namespace {

using fabric::ofi::frame_header;
using fabric::ofi::frame_kind;

enum class action : std::uint8_t {
  call,     ///< The endpoint's user makes a call.
  raw,      ///< Any bytes arrive.
  frame,    ///< A frame arrives, which is an honest one but for its `twist`.
  address,  ///< The user is given any bytes as an address.
  weather,  ///< The provider changes what it does with new operations.
  release,  ///< It completes or fails one that it held.
  wait,     ///< Time passes.
  count
};

struct twist {
  std::uint8_t peer = 0;
  std::uint8_t kind = static_cast<std::uint8_t>(frame_kind::data);
  /// How many such frames come before the endpoint polls, less one.
  std::uint16_t repeats = 0;
  /// Added to the header's fields.
  std::uint32_t position = 0;
  std::uint32_t received = 0;
};

/// A peer's id is its address too.
struct mock_peer {
  mock_provider::address id = 0;
  std::uint32_t sent = 0;
  std::uint32_t received = 0;
};

bool is_in_stream(frame_kind kind) {
  return kind == frame_kind::hello || kind == frame_kind::data || kind == frame_kind::farewell;
}

class ofi_under_test {
 public:
  explicit ofi_under_test(bool is_like_verbs) : provider_{is_like_verbs} {
    provider_.on_send = [this](mock_provider::address to, bytes message) { hear(to, message); };
    // The other one is a stranger.
    static_cast<void>(user_.endpoint().add_peer(address_of(peers_[0])).value());
  }

  blob strangers_address() { return address_of(peers_[1]); }

  void act(step& next) {
    switch (next.choose<action>()) {
      case action::call:
        user_.call(next);
        break;
      case action::raw:
        provider_.arrive(next.rest());
        break;
      case action::frame:
        send_frames(next);
        break;
      case action::address:
        static_cast<void>(user_.endpoint().add_peer(next.rest()));
        break;
      case action::weather:
        provider_.is_holding = next.take<std::uint8_t>() % 2 != 0;
        provider_.refusal = std::array{0, -FI_EAGAIN, -FI_EIO}[next.take<std::uint8_t>() % 3U];
        break;
      case action::release: {
        const std::size_t which = next.take<std::uint8_t>();
        provider_.release(which, next.take<std::uint8_t>() % 2 != 0);
        break;
      }
      default:
        pass_time(next);
    }
    user_.settle();
  }

  bool finish() {
    // Closing waits for receipts, which would never come.
    provider_.tick = std::chrono::milliseconds{60};
    return user_.finish();
  }

 private:
  blob address_of(const mock_peer& peer) {
    return mock_provider::address_of(peer.id, user_.endpoint());
  }

  void send_frames(step& next) {
    const auto wrong = next.take<twist>();
    mock_peer& from = peers_[wrong.peer % peers_.size()];
    const frame_kind kind{wrong.kind};
    const owned_packet piece =
        kind == frame_kind::data
            ? user_.packet_from(next)
            : owned_packet{id_, 0, join(mock_provider::name_of(from.id), next.rest())};
    for (int left = wrong.repeats % 32; left >= 0; --left) {
      const frame_header header{from.id,
                                from.sent + wrong.position,
                                from.received + wrong.received,
                                piece.label,
                                piece.remaining,
                                kind};
      provider_.arrive(join(header, piece.payload));
      if (is_in_stream(kind) && wrong.position == 0)
        from.sent += fabric::ofi::load_of(piece.payload);
    }
  }

  void hear(mock_provider::address to, bytes message) {
    const auto header = step{message}.take<frame_header>();
    detail::check(message.size() >= sizeof header && header.from == id_,
                  "a frame names its sender");
    for (mock_peer& peer : peers_) {
      if (peer.id == to && is_in_stream(header.kind) && header.position == peer.received)
        peer.received += fabric::ofi::load_of(message.subspan(sizeof header));
    }
  }

  void pass_time(step& next) {
    const std::chrono::milliseconds pause{4 * next.take<std::uint8_t>()};
    for (int left = next.take<std::uint8_t>() % 16; left >= 0; --left) {
      user_.settle();
      provider_.now += pause;
    }
  }

  static fabric::endpoint_options options() {
    fabric::endpoint_options chosen;
    chosen.transports = {"self", "ofi:mock"};
    chosen.patience = std::chrono::seconds{2};
    return chosen;
  }

  mock_provider provider_;
  std::array<mock_peer, 2> peers_{{{.id = 1}, {.id = 2}}};
  endpoint_user user_{options()};
  fabric::endpoint_id id_ = fabric::address_view::parse(user_.endpoint().address())->id();
};

twist signal(frame_kind kind, std::uint32_t position = 0) {
  return {.kind = static_cast<std::uint8_t>(kind), .position = position};
}

script greeted(bool is_like_verbs) {
  return script{}.add(is_like_verbs).add(action::frame, signal(frame_kind::hello));
}

script spoken(script start, const endpoint_user::conversation& talk) {
  for (const blob& call : talk.calls) start.add(action::call, call);
  for (const blob& packet : talk.packets) start.add(action::frame, twist{}, packet);
  return start;
}

}  // namespace

/// The first step picks the kind of provider.
bool play(std::span<step> steps) {
  if (steps.empty()) return false;
  ofi_under_test test{steps.front().take<std::uint8_t>() % 2 != 0};
  for (step& next : steps.subspan(1)) test.act(next);
  return test.finish();
}

std::vector<script> seeds() {
  using byte = std::uint8_t;
  std::vector<script> all;
  const endpoint_user::conversation lease = endpoint_user::lease();
  for (const bool is_like_verbs : {false, true}) {
    for (const auto& talk : endpoint_user::conversations())
      all.push_back(spoken(greeted(is_like_verbs), talk));
    script& lent = all.emplace_back(greeted(is_like_verbs));
    for (const auto& talk : endpoint_user::lending()) lent = spoken(lent, talk);
    // A transfer fails, and is repeated as a message.
    all.push_back(
        spoken(greeted(is_like_verbs), {lease.calls, {lease.packets[0], lease.packets[1]}})
            .add(action::weather, byte{1}, byte{0})
            .add(action::call, lease.calls[0])
            .add(action::weather, byte{0}, byte{0})
            .add(action::release, byte{0}, byte{1})
            .add(action::wait, byte{10}, byte{2})
            .add(action::frame, twist{}, lease.packets[1])
            .add(action::frame, twist{}, lease.packets[2]));
  }
  ofi_under_test sample{false};
  const blob address = sample.strangers_address();
  sample.finish();
  all.push_back(spoken(greeted(false)
                           .add(action::address, address)
                           .add(action::raw, frame_header{.from = 1, .kind = frame_kind::receipt})
                           .add(action::frame, signal(frame_kind::probe, 2048))
                           .add(action::frame, signal(frame_kind::resend)),
                       endpoint_user::conversations().front()));
  return all;
}

}  // namespace odeon::fuzz
