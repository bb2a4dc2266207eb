#include "transports/faults/tunnel.hpp"

#include <algorithm>
#include <deque>
#include <vector>

namespace odeon::fabric {
namespace {

class tunnel final : public datagram::port, packet_sink {
 public:
  explicit tunnel(std::unique_ptr<transport> inner) : inner_{std::move(inner)} {}

  [[nodiscard]] std::string_view name() const noexcept override { return inner_->name(); }
  [[nodiscard]] bytes contact() const noexcept override { return inner_->contact(); }
  [[nodiscard]] int descriptor() const noexcept override { return inner_->descriptor(); }
  /// That of UDP on Ethernet.
  [[nodiscard]] std::size_t largest() const noexcept override { return 1472; }
  [[nodiscard]] const clock& time() const noexcept override { return time_; }
  [[nodiscard]] bool reaches(endpoint_id /*id*/, bytes other) const noexcept override {
    return other.size() == contact().size();
  }
  duration arm() override { return arrived_.empty() ? inner_->arm() : std::min(inner_->arm(), {}); }
  void disarm(bool signalled) override { inner_->disarm(signalled); }

  std::optional<place> resolve(endpoint_id id, bytes contact) override {
    const std::optional<peer_id> number = introduce(*inner_, id, contact);
    if (!number) return std::nullopt;
    peer& other = peers_[*number];
    if (!other.way_out && !other.is_lost) {
      result<std::unique_ptr<link>> opened = inner_->open(*number, id, other.way);
      if (!opened) return std::nullopt;
      other.way_out = std::move(*opened);
    }
    return *number;
  }

  void send(place to, bytes datagram) override {
    // As a socket's buffer, which bridges the time that a connection takes.
    constexpr std::size_t most_waiting = 4096;
    peer& other = peers_[to];
    if (!other.is_lost && other.waiting.size() < most_waiting)
      other.waiting.emplace_back(datagram.begin(), datagram.end());
    push_out(other);
  }

  std::optional<bytes> receive() override {
    bool moved = false;
    if (arrived_.empty()) {
      moved = inner_->poll(*this);
      std::ranges::for_each(peers_, push_out);
    }
    if (arrived_.empty()) return moved ? std::optional{bytes{}} : std::nullopt;
    latest_ = std::move(arrived_.front());
    arrived_.pop_front();
    return latest_;
  }

 private:
  using datagram_bytes = std::vector<std::byte>;

  struct peer {
    endpoint_id id;
    route way;
    std::unique_ptr<link> way_out{};
    std::deque<datagram_bytes> waiting{};
    bool is_lost = false;
  };

  static void push_out(peer& to) {
    while (!to.waiting.empty() &&
           to.way_out->try_send({0, to.waiting.front().size(), to.waiting.front()}))
      to.waiting.pop_front();
  }

  std::optional<peer_id> introduce(transport& via, endpoint_id id, bytes contact) override {
    const auto known = std::ranges::find(peers_, id, &peer::id);
    if (known != peers_.end()) return static_cast<peer_id>(known - peers_.begin());
    const std::optional<route> way = via.route_to(id, contact);
    if (!way) return std::nullopt;
    peers_.push_back({id, *way});
    return static_cast<peer_id>(peers_.size() - 1);
  }

  bool deliver(peer_id /*from*/, const packet& piece) override {
    arrived_.emplace_back(piece.payload.begin(), piece.payload.end());
    return true;
  }

  /// As with any datagrams, only its silence tells the layers above.
  void lose(peer_id number, errc /*code*/, std::string_view /*why*/) override {
    peer& other = peers_[number];
    other.is_lost = true;
    other.waiting.clear();
    other.way_out.reset();
  }

  peer_id connect(transport& /*via*/, endpoint_id /*id*/, call /*direction*/) override {
    odeon::detail::panic("a tunnel has no connections");
  }
  bool foresee(peer_id /*from*/, tag /*label*/, std::uint64_t /*size*/) override { return true; }
  bool deliver_unreliable(peer_id /*from*/, tag /*label*/, buffer&& /*message*/) override {
    odeon::detail::panic("a reliable transport has no datagrams");
  }
  void transferred(void* /*token*/, bool /*has_succeeded*/) override {
    odeon::detail::panic("a tunnel starts no transfer");
  }

  std::unique_ptr<transport> inner_;
  real_clock time_;
  std::deque<peer> peers_;
  std::deque<datagram_bytes> arrived_;
  datagram_bytes latest_;
};

}  // namespace

std::unique_ptr<datagram::port> tunnel_through(std::unique_ptr<transport> inner) {
  return std::make_unique<tunnel>(std::move(inner));
}

}  // namespace odeon::fabric
