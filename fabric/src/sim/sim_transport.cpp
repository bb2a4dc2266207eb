#include "sim/sim_transport.hpp"

#include "sim/sim_state.hpp"

namespace odeon::fabric {

/// One endpoint's view of a simulated network.
class sim_transport final : public transport {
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
    return network_.find_node(id) != nullptr ? std::optional<route>{0} : std::nullopt;
  }

  result<std::unique_ptr<link>> open(peer_id /*peer*/, endpoint_id id, route /*way*/) override {
    sim_lane& lane = network_.connect(node_, *network_.find_node(id));
    return std::unique_ptr<link>{std::make_unique<sim_link>(network_, lane)};
  }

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

  peer_id number_of(const sim_node& other, packet_sink& sink) {
    const std::optional<peer_id> peer = sink.introduce(*this, other.id, {});
    if (!peer) odeon::detail::panic("every node of a simulated network can be reached");
    return *peer;
  }

  void hand_over(const sim_packet& arrived, packet_sink& sink) {
    if (arrived.lane == nullptr) {
      sink.lose(number_of(*arrived.closed, sink), errc::peer_lost, "it has gone");
      return;
    }
    sim_lane& lane = *arrived.lane;
    if (lane.sender_at_receiver == any_peer) lane.sender_at_receiver = number_of(*lane.from, sink);
    if (!sink.deliver(lane.sender_at_receiver, {arrived.label, arrived.remaining, arrived.payload}))
      network_.hang_up(lane);
  }

  sim_network::state& network_;
  sim_node& node_;
};

endpoint_id next_sim_id(sim_network& network) {
  return sim_transport::next_id(network);
}

std::unique_ptr<transport> open_sim_transport(endpoint_id id, sim_network& network) {
  return std::make_unique<sim_transport>(id, network);
}

}  // namespace odeon::fabric
