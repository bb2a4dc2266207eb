#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "odeon/fabric/detail/base/spin_lock.hpp"
#include "transports/epoll_set.hpp"
#include "transports/shm/ring.hpp"
#include "transports/shm/segment.hpp"
#include "transports/shm/socket.hpp"

namespace odeon::fabric::shm {

/// What an event of the transport's epoll set is about.
struct socket_key {
  int fd = -1;
  /// `any_peer` for the listener, and for a connection that has not greeted us yet.
  peer_id peer = any_peer;
};

class outbound;

/// As `endpoint_options::on_shortage`, but never empty.
using shortage_handler = std::function<void(const error&)>;

/// A transport's links, which the endpoint owns. The driver needs them only to sleep.
class outbound_set {
 public:
  /// `sockets` hears of every link's doorbells and hang-up.
  outbound_set(const epoll_set& sockets, const shortage_handler& on_shortage) noexcept
      : sockets_{sockets}, on_shortage_{on_shortage} {}

  /// Any thread.
  result<std::unique_ptr<link>> open(peer_id peer, greeting hello);

  /// Asks for a doorbell on each ring that may be full. Returns how long it is safe to sleep.
  duration arm() noexcept;
  void disarm() noexcept;

 private:
  friend class outbound;

  const epoll_set& sockets_;
  const shortage_handler& on_shortage_;
  odeon::detail::spin_lock lock_;
  std::vector<outbound*> members_;
};

}  // namespace odeon::fabric::shm
