#include "transports/sim/sim_transport.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "transports/sim/sim_state.hpp"
#include "transports/tcp/socket_address.hpp"

namespace odeon::fabric {

/// One endpoint's view of a simulated network.
class sim_transport final : public transport, connection_manager {
 public:
  static endpoint_id next_id(sim_network& network) { return network.state_->next_id(); }

  sim_transport(endpoint_id id, sim_network& network)
      : network_{*network.state_}, node_{network_.add_node(id)} {}
  sim_transport(const sim_transport&) = delete;
  sim_transport& operator=(const sim_transport&) = delete;
  ~sim_transport() override { network_.close(node_); }

  [[nodiscard]] std::string_view name() const noexcept override { return "sim"; }
  [[nodiscard]] std::size_t max_payload() const noexcept override { return largest_payload; }

  std::optional<route> route_to(endpoint_id id, bytes /*contact*/) override {
    const sim_station* const other = network_.find_node(id);
    return other != nullptr && !has_forgotten(*other) ? std::optional<route>{0} : std::nullopt;
  }

  result<std::unique_ptr<link>> open(peer_id /*peer*/, endpoint_id id, route /*way*/) override {
    const auto known = lines_.find(id);
    sim_lane& lane = known != lines_.end() && known->second.out != nullptr
                         ? *known->second.out
                         : network_.connect(node_, *network_.find_node(id));
    return std::unique_ptr<link>{std::make_unique<sim_link>(network_, lane)};
  }

  void drop(endpoint_id id) override {
    if (lines_.contains(id)) network_.part(node_, *network_.find_node(id));
  }

  void forget(endpoint_id id) override {
    sim_station& other = *network_.find_node(id);
    network_.part(node_, other);
    other.forgotten_by.push_back(node_.id);
    lines_.erase(id);
  }

  [[nodiscard]] connection_manager* connections() noexcept override { return this; }

  result<std::string> listen(std::string_view host_port) override {
    return network_.listen(node_, host_port);
  }
  void stop_listening() override { network_.stop_listening(node_); }

  result<peer_id> dial(std::string_view host_port, packet_sink& sink) override {
    if (const auto parts = tcp::split(host_port); !parts) return parts.error();
    sim_station* const other = network_.listener_at(host_port);
    if (other == nullptr)
      return error{errc::peer_lost, fmt::format("dial {}: connection refused", host_port)};
    if (lines_.contains(other->id) || has_forgotten(*other)) {
      return error{errc::misuse,
                   fmt::format("dial {}: on sim, an endpoint dials another only once", host_port)};
    }
    lines_[other->id] = {std::string{host_port}, &network_.dial(node_, *other)};
    return sink.connect(*this, other->id, call::dialled);
  }

  [[nodiscard]] std::string origin_of(endpoint_id id) const override {
    const auto known = lines_.find(id);
    return known == lines_.end() ? std::string{} : known->second.origin;
  }
  /// Both ends are in this process.
  result<> check_same_user(endpoint_id /*id*/) const override { return {}; }

  bool poll(packet_sink& sink) override {
    // Landing a packet for another node counts, or the caller could stop before that node reads.
    const bool moved = network_.land() || !node_.arrived.empty();
    while (!node_.arrived.empty()) hand_over(sim_network::state::read(node_), sink);
    return moved;
  }

  duration arm() override { return duration::zero(); }

 private:
  static constexpr std::size_t largest_payload = std::size_t{64} << 10;

  class sim_link final : public link {
   public:
    sim_link(sim_network::state& network, sim_lane& lane) noexcept
        : network_{network}, lane_{lane} {}
    bool try_send(const packet& piece) override { return network_.try_send(lane_, piece); }

   private:
    sim_network::state& network_;
    sim_lane& lane_;
  };

  /// A connection that was dialled or accepted.
  struct line {
    std::string origin;
    /// The one that carried our call.
    sim_lane* out = nullptr;
  };

  [[nodiscard]] bool has_forgotten(const sim_station& other) const noexcept {
    return std::ranges::count(other.forgotten_by, node_.id) != 0;
  }

  void hand_over(const sim_packet& arrived, packet_sink& sink) {
    if (arrived.lane == nullptr) {
      if (const auto peer = sink.introduce(*this, arrived.closed->id, {}))
        sink.lose(*peer, errc::peer_lost, "it has gone");
      return;
    }
    sim_lane& lane = *arrived.lane;
    if (lane.is_hung_up) return;
    if (arrived.is_call) return answer(lane, sink);
    const std::optional<peer_id> peer = sink.introduce(*this, lane.from->id, {});
    if (!peer || !sink.deliver(*peer, {arrived.label, arrived.remaining, arrived.payload}))
      network_.hang_up(lane);
  }

  void answer(sim_lane& lane, packet_sink& sink) {
    const endpoint_id id = lane.from->id;
    if (node_.name.empty() || has_forgotten(*lane.from)) return network_.hang_up(lane);
    lines_[id].origin = fmt::format("sim-{:016x}:1", id);
    sink.connect(*this, id, call::accepted);
  }

  sim_network::state& network_;
  sim_station& node_;
  std::unordered_map<endpoint_id, line> lines_;
};

endpoint_id next_sim_id(sim_network& network) {
  return sim_transport::next_id(network);
}

std::unique_ptr<transport> open_sim_transport(endpoint_id id, sim_network& network) {
  return std::make_unique<sim_transport>(id, network);
}

}  // namespace odeon::fabric
