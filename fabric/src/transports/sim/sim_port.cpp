#include "transports/sim/sim_state.hpp"
#include "transports/sim/sim_transport.hpp"

namespace odeon::fabric {

/// One endpoint's view of a simulated network of datagrams.
class sim_port final : public datagram::port {
 public:
  static bool is_wanted(const sim_network& network) { return network.state_->has_datagrams(); }

  sim_port(endpoint_id id, sim_network& network)
      : network_{*network.state_}, node_{network_.add_node(id)} {}
  sim_port(const sim_port&) = delete;
  sim_port& operator=(const sim_port&) = delete;
  ~sim_port() override { network_.close(node_); }

  [[nodiscard]] std::string_view name() const noexcept override { return "sim"; }
  /// That of UDP on Ethernet.
  [[nodiscard]] std::size_t largest() const noexcept override { return 1472; }
  [[nodiscard]] const clock& time() const noexcept override { return network_.clock(); }
  [[nodiscard]] bool reaches(endpoint_id id, bytes contact) const noexcept override {
    return contact.empty() && network_.find_node(id) != nullptr;
  }

  std::optional<place> resolve(endpoint_id id, bytes /*contact*/) override { return id; }

  void send(place to, bytes datagram) override {
    network_.send_datagram(node_, *network_.find_node(to), datagram);
  }

  std::optional<bytes> receive() override {
    // Landing a datagram for another node counts, or the caller could stop before that node reads.
    const bool landed = network_.land();
    if (node_.arrived.empty()) return landed ? std::optional{bytes{}} : std::nullopt;
    latest_ = sim_network::state::read(node_).payload;
    return latest_;
  }

  duration arm() override { return duration::zero(); }
  void set_alarm(time_point due) override { network_.set_alarm(node_, due); }

 private:
  sim_network::state& network_;
  sim_station& node_;
  std::vector<std::byte> latest_;
};

std::unique_ptr<datagram::port> open_sim_port(endpoint_id id, sim_network& network) {
  return sim_port::is_wanted(network) ? std::make_unique<sim_port>(id, network) : nullptr;
}

}  // namespace odeon::fabric
