#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include "odeon/fabric/endpoint.hpp"
#include "odeon/qos/channel_set.hpp"

namespace odeon::qos {

struct driver_options {
  /// Carries the frames. The program may use every other tag itself.
  fabric::tag tag = fabric::reserved_tag - 1;
  registry types{};
  /// For each peer's set. Its name, stream and datagrams are filled in.
  channel_set_options channels{};
  /// Null is the machine's. On `sim`, give the network's, and advance it to `due` too.
  const clock* time = nullptr;
};

/// Channels over an endpoint, for a program with no runtime. It belongs to the endpoint's driver.
class channel_driver {
 public:
  /// It may use the sets, but may neither throw nor call `progress`. A message counts as consumed
  /// and handled when it returns.
  using handler = std::function<void(fabric::peer_id peer, channel_event& event)>;

  channel_driver(std::unique_ptr<fabric::endpoint> opened, handler on_event,
                 driver_options options = {});
  channel_driver(const channel_driver&) = delete;
  channel_driver& operator=(const channel_driver&) = delete;
  ~channel_driver() = default;

  [[nodiscard]] fabric::endpoint& endpoint() noexcept { return *endpoint_; }
  [[nodiscard]] time_point now() const noexcept { return time_.now(); }

  /// The channels with that peer, to open, send on and close. Throws for an unknown number.
  channel_set& channels(fabric::peer_id peer);

  /// In the place of the endpoint's `forget`, and not from the handler. Fails what is unfinished
  /// with `errc::peer_lost`, tells the handler, and frees the peer's set too.
  void forget(fabric::peer_id peer);

  /// Moves frames both ways, and gives each event to the handler. Returns whether anything moved.
  bool progress();
  /// As the endpoint's, and no longer than until `due`.
  void wait(duration timeout);
  /// When `progress` has work even if nothing comes.
  [[nodiscard]] time_point due() const noexcept;

  /// Whether every set is idle, and closing would lose nothing.
  [[nodiscard]] bool is_flushed() const noexcept;
  /// Fails what is unfinished with `errc::shutdown`, tells the handler, and closes the endpoint.
  /// Destruction alone tells the handler nothing.
  void close();

 private:
  void take(fabric::completion& arrived);
  bool report(fabric::peer_id peer, channel_set& set);
  bool transmit(fabric::peer_id peer, channel_set& set);

  handler on_event_;
  driver_options options_;
  real_clock real_time_;
  const clock& time_;
  fabric::completion_queue inbox_;
  std::unique_ptr<fabric::endpoint> endpoint_;
  std::map<fabric::peer_id, channel_set> sets_;
  std::vector<std::byte> room_;
};

}  // namespace odeon::qos
