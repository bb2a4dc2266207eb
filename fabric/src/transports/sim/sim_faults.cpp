// What a simulated network does to its datagrams.

#include <algorithm>

#include "odeon/fabric/detail/base/split_mix.hpp"
#include "odeon/fabric/fault_filter.hpp"
#include "transports/sim/sim_state.hpp"

namespace odeon::fabric {

void sim_network::set_faults(const sim_faults& faults) {
  state_->set_faults(faults);
}

void sim_network::cut(bytes from, bytes to) {
  state_->cut(id_of(from), id_of(to));
}

void sim_network::heal() noexcept {
  state_->heal();
}

const sim_statistics& sim_network::statistics() const noexcept {
  return state_->statistics();
}

void sim_network::state::set_faults(const sim_faults& faults) {
  const auto chances = {faults.drop, faults.duplicate, faults.reorder, faults.corrupt};
  if (!std::ranges::all_of(chances, [](double each) { return each >= 0 && each <= 1; }) ||
      faults.delay < duration::zero())
    throw error{errc::invalid_argument,
                "sim_network: a fault's chance is from 0 to 1, and a delay is not negative"};
  if (!options_.datagrams && (std::max(chances) > 0 || faults.delay > duration::zero()))
    throw error{errc::invalid_argument, "sim_network: only a network of datagrams has faults"};
  options_.faults = faults;
}

void sim_network::state::cut(endpoint_id from, endpoint_id to) {
  if (!options_.datagrams)
    throw error{errc::invalid_argument, "sim_network: only a network of datagrams can be cut"};
  cuts_.emplace(from, to);
}

bool sim_network::state::happens(double chance) noexcept {
  return chance > 0 &&
         static_cast<double>(odeon::detail::split_mix(jitter_stream_) >> 11) * 0x1p-53 < chance;
}

void sim_network::state::send_datagram(sim_station& from, sim_station& to, bytes datagram) {
  const sim_faults& faults = options_.faults;
  ++counts_.sent;
  if (cuts_.contains({from.id, to.id}) || happens(faults.drop)) {
    ++counts_.dropped;
    return;
  }
  const bool is_doubled = happens(faults.duplicate);
  counts_.duplicated += is_doubled ? 1 : 0;
  for (int copy = 0; copy < (is_doubled ? 2 : 1); ++copy) {
    sim_packet contents{.payload = {datagram.begin(), datagram.end()}};
    if (happens(faults.corrupt)) {
      const std::uint64_t bit = odeon::detail::split_mix(jitter_stream_) % (8 * datagram.size());
      contents.payload[bit / 8] ^= std::byte{1} << bit % 8;
      ++counts_.corrupted;
    }
    time_point arrival = std::max(from.last_arrival, draw_arrival() + faults.delay);
    if (happens(faults.reorder)) {
      // Late by up to a few round trips, so that both gaps and timeouts are provoked.
      const duration most = 8 * (options_.latency + options_.jitter + faults.delay) + duration{1};
      arrival += duration{odeon::detail::split_mix(jitter_stream_) %
                          static_cast<std::uint64_t>(most.count())};
      ++counts_.reordered;
    } else {
      from.last_arrival = arrival;
    }
    launch(arrival, to, std::move(contents));
  }
}

}  // namespace odeon::fabric
