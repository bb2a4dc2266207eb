#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "odeon/fabric/clock.hpp"

namespace odeon::fabric {

struct sim_options {
  std::uint64_t seed = 0;
  /// Each packet takes `latency`, and a seeded share of `jitter`. Order is kept for each pair.
  duration latency = std::chrono::microseconds{1};
  duration jitter = std::chrono::microseconds{1};
};

/// A reliable network for many endpoints in one thread. Drive every endpoint until none makes
/// progress, then advance the clock to `next_arrival`. The same seed gives the same run.
///
/// No two calls on a network or its endpoints may overlap, even those marked "any thread".
class sim_network {
 public:
  explicit sim_network(const sim_options& options = {});
  sim_network(const sim_network&) = delete;
  sim_network& operator=(const sim_network&) = delete;
  ~sim_network();

  [[nodiscard]] virtual_clock& clock() noexcept;

  /// When the earliest packet in flight arrives, if there is one.
  [[nodiscard]] std::optional<time_point> next_arrival() const;

 private:
  friend class sim_transport;
  class state;

  std::unique_ptr<state> state_;
};

}  // namespace odeon::fabric
