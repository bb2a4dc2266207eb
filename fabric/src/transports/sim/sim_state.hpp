#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "base/fifo.hpp"
#include "odeon/fabric/sim_network.hpp"
#include "transports/transport.hpp"

namespace odeon::fabric {

struct sim_station;

/// One direction between two nodes.
struct sim_lane {
  sim_station* from = nullptr;
  sim_station* to = nullptr;
  time_point last_arrival;
  /// What was sent and not yet read, in bytes.
  std::size_t load = 0;
  bool is_hung_up = false;
};

struct sim_packet {
  /// Null for a datagram, and for the news that `closed` has gone.
  sim_lane* lane = nullptr;
  const sim_station* closed = nullptr;
  tag label = 0;
  std::uint64_t remaining = 0;
  std::vector<std::byte> payload;
  /// It only says that the lane's sender has dialled.
  bool is_call = false;
};

/// An endpoint's place in the network. It stays after the endpoint has closed.
struct sim_station {
  endpoint_id id = 0;
  bool is_open = true;
  /// Of all that it has sent.
  time_point last_arrival;
  time_point alarm = time_point::max();
  fifo<sim_packet> arrived;
  /// The nodes that hear of it when it closes.
  std::vector<sim_station*> neighbours;
  /// Where it listens, if it does.
  std::string name;
  /// The nodes that have forgotten it, and so can never know it again.
  std::vector<endpoint_id> forgotten_by;
};

/// The nodes of a simulated network, and the packets between them. It belongs to one thread.
class sim_network::state {
 public:
  explicit state(const sim_options& options) noexcept;

  [[nodiscard]] virtual_clock& clock() noexcept { return clock_; }
  [[nodiscard]] std::optional<time_point> next_arrival() const;

  /// Never the same twice.
  [[nodiscard]] endpoint_id next_id() noexcept;
  sim_station& add_node(endpoint_id id);
  [[nodiscard]] sim_station* find_node(endpoint_id id);
  void close(sim_station& node);

  sim_lane& connect(sim_station& from, sim_station& to);
  /// Tells the sender that the receiver reads no more.
  void hang_up(sim_lane& lane);

  /// Tells `other`, if they are neighbours, what the closing of `node` would.
  void part(sim_station& node, sim_station& other);

  /// As `endpoint::listen`.
  result<std::string> listen(sim_station& node, std::string_view host_port);
  void stop_listening(sim_station& node);
  /// Null, if nobody listens there.
  [[nodiscard]] sim_station* listener_at(std::string_view host_port) const;
  /// A lane that starts with the call.
  sim_lane& dial(sim_station& from, sim_station& to);

  /// False while the lane is full.
  [[nodiscard]] bool try_send(sim_lane& lane, const packet& piece);

  [[nodiscard]] bool has_datagrams() const noexcept { return options_.datagrams; }
  void send_datagram(sim_station& from, sim_station& to, bytes datagram);
  void set_alarm(sim_station& node, time_point due);
  void set_faults(const sim_faults& faults);
  void cut(endpoint_id from, endpoint_id to);
  void heal() noexcept { cuts_.clear(); }
  [[nodiscard]] const sim_statistics& statistics() const noexcept { return counts_; }

  /// Hands the packets that are due to their nodes. Returns whether there were any.
  bool land();

  /// The oldest packet that has arrived at the node, whose room it frees.
  [[nodiscard]] static sim_packet read(sim_station& node);

 private:
  struct flight {
    time_point arrival;
    /// Keeps packets that arrive at the same time in the order of sending.
    std::uint64_t serial = 0;
    sim_station* to = nullptr;
    sim_packet contents;
  };

  static bool is_later(const flight& left, const flight& right) noexcept;
  [[nodiscard]] time_point draw_arrival() noexcept;
  [[nodiscard]] bool happens(double chance) noexcept;
  void launch(time_point arrival, sim_station& to, sim_packet&& contents);
  void send(sim_lane& lane, sim_packet&& contents);
  void announce_closing(const sim_station& closed, sim_station& to);

  sim_options options_;
  virtual_clock clock_;
  std::uint64_t id_stream_;
  std::uint64_t jitter_stream_;
  std::uint64_t launched_ = 0;
  /// A heap, earliest first.
  std::vector<flight> flights_;
  std::unordered_map<endpoint_id, sim_station> nodes_;
  std::deque<sim_lane> lanes_;
  std::map<std::string, sim_station*, std::less<>> listeners_;
  std::multiset<time_point> alarms_;
  std::set<std::pair<endpoint_id, endpoint_id>> cuts_;
  sim_statistics counts_;
};

}  // namespace odeon::fabric
