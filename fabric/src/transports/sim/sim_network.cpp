#include "odeon/fabric/sim_network.hpp"

#include <algorithm>
#include <tuple>

#include "odeon/fabric/detail/base/split_mix.hpp"
#include "transports/sim/sim_state.hpp"
#include "transports/tcp/socket_address.hpp"

namespace odeon::fabric {
namespace {

/// A lane fills like a real transport's, so that the simulation meets backlogs too.
constexpr std::size_t lane_capacity = std::size_t{1} << 20;
constexpr std::size_t packet_overhead = 64;
/// Where the ports start that a system hands out.
constexpr unsigned first_free_port = 49152;

}  // namespace

sim_network::sim_network(const sim_options& options) {
  if (options.latency < duration::zero() || options.jitter < duration::zero())
    throw error{errc::invalid_argument, "sim_network: latency and jitter cannot be negative"};
  state_ = std::make_unique<state>(options);
  set_faults(options.faults);
}

sim_network::~sim_network() = default;

virtual_clock& sim_network::clock() noexcept {
  return state_->clock();
}

std::optional<time_point> sim_network::next_arrival() const {
  return state_->next_arrival();
}

sim_network::state::state(const sim_options& options) noexcept
    : options_{options},
      id_stream_{options.seed},
      jitter_stream_{odeon::detail::split_mix(id_stream_)} {}

std::optional<time_point> sim_network::state::next_arrival() const {
  time_point next = flights_.empty() ? time_point::max() : flights_.front().arrival;
  // An alarm that has passed belongs to an endpoint that is not being driven.
  if (const auto alarm = alarms_.upper_bound(clock_.now()); alarm != alarms_.end())
    next = std::min(next, *alarm);
  return next != time_point::max() ? std::optional{next} : std::nullopt;
}

void sim_network::state::set_alarm(sim_station& node, time_point due) {
  if (node.alarm != time_point::max()) alarms_.erase(alarms_.find(node.alarm));
  node.alarm = due;
  if (due != time_point::max()) alarms_.insert(due);
}

endpoint_id sim_network::state::next_id() noexcept {
  return odeon::detail::split_mix(id_stream_);
}

sim_station& sim_network::state::add_node(endpoint_id id) {
  sim_station& node = nodes_[id];
  node.id = id;
  return node;
}

sim_station* sim_network::state::find_node(endpoint_id id) {
  const auto found = nodes_.find(id);
  return found == nodes_.end() ? nullptr : &found->second;
}

void sim_network::state::close(sim_station& node) {
  node.is_open = false;
  node.arrived = {};
  stop_listening(node);
  set_alarm(node, time_point::max());
  for (sim_station* neighbour : std::exchange(node.neighbours, {}))
    announce_closing(node, *neighbour);
}

sim_lane& sim_network::state::connect(sim_station& from, sim_station& to) {
  if (to.is_open) {
    from.neighbours.push_back(&to);
    to.neighbours.push_back(&from);
  } else {
    announce_closing(to, from);
  }
  sim_lane& lane = lanes_.emplace_back();
  lane.from = &from;
  lane.to = &to;
  return lane;
}

void sim_network::state::hang_up(sim_lane& lane) {
  if (!std::exchange(lane.is_hung_up, true)) announce_closing(*lane.to, *lane.from);
}

void sim_network::state::part(sim_station& node, sim_station& other) {
  if (std::erase(node.neighbours, &other) != 0) announce_closing(node, other);
}

result<std::string> sim_network::state::listen(sim_station& node, std::string_view host_port) {
  if (!node.name.empty())
    return error{errc::already_exists, "listen: this endpoint listens already"};
  const result<tcp::host_and_port> parts = tcp::split(host_port);
  if (!parts) return parts.error();
  std::string name{host_port};
  if (parts->port == 0) {
    const std::string host = name.substr(0, name.rfind(':') + 1);
    unsigned port = first_free_port;
    while (listeners_.contains(host + std::to_string(port))) ++port;
    name = host + std::to_string(port);
  }
  if (!listeners_.emplace(name, &node).second)
    return error{errc::already_exists, "cannot listen at " + name + ": the address is in use"};
  node.name = name;
  return name;
}

void sim_network::state::stop_listening(sim_station& node) {
  listeners_.erase(std::exchange(node.name, {}));
}

sim_station* sim_network::state::listener_at(std::string_view host_port) const {
  const auto found = listeners_.find(host_port);
  return found == listeners_.end() ? nullptr : found->second;
}

sim_lane& sim_network::state::dial(sim_station& from, sim_station& to) {
  sim_lane& lane = connect(from, to);
  send(lane, {&lane, nullptr, 0, 0, {}, true});
  return lane;
}

bool sim_network::state::try_send(sim_lane& lane, const packet& piece) {
  if (lane.load >= lane_capacity) return false;
  send(
      lane,
      {&lane, nullptr, piece.label, piece.remaining, {piece.payload.begin(), piece.payload.end()}});
  return true;
}

void sim_network::state::send(sim_lane& lane, sim_packet&& contents) {
  const time_point arrival = std::max(lane.last_arrival, draw_arrival());
  const std::size_t load = contents.payload.size() + packet_overhead;
  launch(arrival, *lane.to, std::move(contents));
  lane.load += load;
  lane.last_arrival = arrival;
  lane.from->last_arrival = std::max(lane.from->last_arrival, arrival);
}

bool sim_network::state::land() {
  bool any = false;
  while (!flights_.empty() && flights_.front().arrival <= clock_.now()) {
    std::ranges::pop_heap(flights_, is_later);
    flight& due = flights_.back();
    if (due.to->is_open) due.to->arrived.push(std::move(due.contents));
    flights_.pop_back();
    any = true;
  }
  return any;
}

sim_packet sim_network::state::read(sim_station& node) {
  sim_packet oldest = node.arrived.pop();
  if (oldest.lane != nullptr) oldest.lane->load -= oldest.payload.size() + packet_overhead;
  return oldest;
}

bool sim_network::state::is_later(const flight& left, const flight& right) noexcept {
  return std::tie(left.arrival, left.serial) > std::tie(right.arrival, right.serial);
}

time_point sim_network::state::draw_arrival() noexcept {
  const auto choices = static_cast<std::uint64_t>(options_.jitter.count()) + 1;
  const duration jitter{
      static_cast<duration::rep>(odeon::detail::split_mix(jitter_stream_) % choices)};
  return clock_.now() + options_.latency + jitter;
}

void sim_network::state::launch(time_point arrival, sim_station& to, sim_packet&& contents) {
  flights_.push_back({arrival, launched_++, &to, std::move(contents)});
  std::ranges::push_heap(flights_, is_later);
}

void sim_network::state::announce_closing(const sim_station& closed, sim_station& to) {
  if (!to.is_open) return;
  launch(std::max(closed.last_arrival, draw_arrival()), to, {nullptr, &closed, 0, 0, {}});
}

}  // namespace odeon::fabric
