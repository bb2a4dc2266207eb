#pragma once

#include <cstdint>
#include <memory>
#include <optional>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/clock.hpp"

namespace odeon::fabric {

/// What may happen to each datagram, with a chance from 0 to 1.
struct sim_faults {
  double drop = 0;
  double duplicate = 0;
  double reorder = 0;  ///< It comes late, behind datagrams that left after it.
  double corrupt = 0;  ///< One of its bits flips.
  duration delay{};    ///< Added to the latency of all.
};

/// In datagrams.
struct sim_statistics {
  std::uint64_t sent = 0;
  std::uint64_t dropped = 0;
  std::uint64_t duplicated = 0;
  std::uint64_t reordered = 0;
  std::uint64_t corrupted = 0;
};

struct sim_options {
  std::uint64_t seed = 0;
  /// Each packet takes `latency`, and a seeded share of `jitter`. Order is kept for each pair.
  duration latency = std::chrono::microseconds{1};
  duration jitter = std::chrono::microseconds{1};
  /// Whether it carries datagrams, as `ofi:udp` does. Only those can have faults.
  bool datagrams = false;
  sim_faults faults{};
};

/// A network for many endpoints in one thread. Drive every endpoint until none makes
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

  /// When the earliest packet in flight arrives or must be sent again, if there is one.
  [[nodiscard]] std::optional<time_point> next_arrival() const;

  /// For the datagrams that are sent from now on. These two throw `errc::invalid_argument`.
  void set_faults(const sim_faults& faults);
  /// Drops all from one endpoint's address to another's, in that direction only, until `heal`.
  void cut(bytes from, bytes to);
  void heal() noexcept;

  [[nodiscard]] const sim_statistics& statistics() const noexcept;

 private:
  friend class sim_port;
  friend class sim_transport;
  class state;

  std::unique_ptr<state> state_;
};

}  // namespace odeon::fabric
