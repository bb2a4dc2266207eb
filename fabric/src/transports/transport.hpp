#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/completion_queue.hpp"
#include "odeon/fabric/detail/transports/in_place_reader.hpp"
#include "odeon/fabric/detail/transports/link.hpp"
#include "odeon/fabric/detail/transports/short_message.hpp"
#include "odeon/fabric/endpoint.hpp"
#include "odeon/fabric/result.hpp"
#include "transports/landing.hpp"
#include "transports/nic.hpp"

namespace odeon::fabric {

/// Names one endpoint among all that ever exist.
using endpoint_id = std::uint64_t;

/// A transport's own note on how to reach a peer.
using route = std::uint32_t;

/// The datagrams of a transport that has them. Any thread may call it.
class unreliable_carrier {
 public:
  virtual ~unreliable_carrier() = default;

  /// The largest message that takes one datagram.
  [[nodiscard]] virtual std::size_t largest_whole() const noexcept = 0;
  /// It arrives whole or not at all, beside the link and in no order.
  virtual void send_unreliable(endpoint_id id, route way, tag label, bytes message) = 0;
};

class transport;

/// How a connection came about.
enum class call : std::uint8_t { dialled, accepted };

/// What a transport tells its endpoint, from inside `poll` and `dial`.
class packet_sink {
 public:
  virtual ~packet_sink() = default;

  /// The number of an endpoint that writes to us, unless its contact makes no sense or strangers
  /// are not welcome.
  virtual std::optional<peer_id> introduce(transport& via, endpoint_id id, bytes contact) = 0;

  /// The number of the other end of a new connection, which `via` has a route to.
  virtual peer_id connect(transport& via, endpoint_id id, call direction) = 0;

  /// Checks a message whose bytes have still to come. False says that the peer is lost.
  virtual bool foresee(peer_id from, tag label, std::uint64_t size) = 0;

  /// Checks the packet and copies its payload. False says that the peer is lost.
  virtual bool deliver(peer_id from, const packet& piece) = 0;

  /// Null, if it takes packets only through `deliver`.
  [[nodiscard]] virtual landing_site* landings() noexcept { return nullptr; }

  /// As `deliver`, for a whole message that came beside the link.
  virtual bool deliver_unreliable(peer_id from, tag label, buffer&& message) = 0;

  /// Comes after the peer's last packet, and destroys the link to it. Repeats are ignored.
  virtual void lose(peer_id peer, errc code, std::string_view why) = 0;

  /// The NIC has done with a transfer and its local memory. This may follow `lose`.
  virtual void transferred(void* token, bool has_succeeded) = 0;
};

/// The connections of a transport that listens and dials. The calls are those of `endpoint`.
class connection_manager {
 public:
  virtual ~connection_manager() = default;

  virtual result<std::string> listen(std::string_view host_port) = 0;
  virtual void stop_listening() = 0;
  virtual result<peer_id> dial(std::string_view host_port, packet_sink& sink) = 0;
  /// Only for an endpoint that has a route here.
  [[nodiscard]] virtual std::string origin_of(endpoint_id id) const = 0;
  virtual result<> check_same_user(endpoint_id id) const = 0;
  [[nodiscard]] virtual bool has_heard(endpoint_id /*id*/) { return false; }
};

/// As `silent_peer`, for a transport.
struct silent_endpoint {
  /// A first try goes unanswered for a moment on any link.
  static constexpr std::uint32_t least_tries = 2;

  endpoint_id id = 0;
  time_point since{};
  std::uint32_t tries = 0;
};

/// Moves packets, reliably and in order unless it says otherwise. It belongs to the endpoint's
/// driver, but for the calls marked "any thread".
class transport {
 public:
  virtual ~transport() = default;

  /// As in `endpoint_options`. Any thread.
  [[nodiscard]] virtual std::string_view name() const noexcept = 0;

  /// The largest payload of a packet. Any thread.
  [[nodiscard]] virtual std::size_t max_payload() const noexcept = 0;

  /// This transport's part of the endpoint's address: at most 255 bytes.
  [[nodiscard]] virtual bytes contact() const noexcept { return {}; }

  /// Nothing, if that endpoint cannot be reached this way. Opens nothing. Any thread.
  [[nodiscard]] virtual std::optional<route> route_to(endpoint_id id, bytes contact) = 0;

  /// Fails only for want of local resources. Any thread.
  virtual result<std::unique_ptr<link>> open(peer_id peer, endpoint_id id, route way) = 0;

  /// The endpoint has given up on this peer. Whatever the NIC is doing for it must end soon.
  /// Every transport is told, since a peer may write on another than the one that we picked.
  virtual void drop(endpoint_id /*id*/) {}

  /// Follows `drop`. It frees what it keeps for that endpoint, and never names its number again.
  virtual void forget(endpoint_id /*id*/) {}
  /// Takes back what `route_to` gave.
  virtual void release(route /*way*/) {}

  /// Null, if it neither listens nor dials.
  [[nodiscard]] virtual connection_manager* connections() noexcept { return nullptr; }

  /// Whether its peers are on this host, and may map each other's pages. Any thread.
  [[nodiscard]] virtual bool shares_memory() const noexcept { return false; }

  /// As `endpoint_access::ring_size`. Any thread.
  [[nodiscard]] virtual std::size_t ring_size() const noexcept { return 0; }

  /// Null, if it has no RDMA. Any thread.
  [[nodiscard]] virtual nic* rdma() noexcept { return nullptr; }

  /// Null, if it has none. Any thread.
  [[nodiscard]] virtual unreliable_carrier* datagrams() noexcept { return nullptr; }

  /// If not, its links carry only messages of one packet, and as unreliable ones. Any thread.
  [[nodiscard]] virtual bool is_reliable() const noexcept { return true; }

  /// As `endpoint::silent_peers`.
  [[nodiscard]] virtual std::vector<silent_endpoint> silent_endpoints() { return {}; }

  /// Does a bounded amount of work. Returns whether there was any.
  virtual bool poll(packet_sink& sink) = 0;

  /// As `endpoint_access::take_short`, for a transport that `shares_memory`.
  virtual bool take_short(tag /*label*/, detail::short_message& /*into*/, unsigned /*looks*/) {
    return false;
  }

  /// As `endpoint_access::read_next`, for such a transport.
  virtual bool read_next(peer_id /*from*/, tag /*label*/, detail::in_place_reader& /*reader*/,
                         unsigned /*looks*/) {
    return false;
  }

  /// Whether every packet that a link took would survive closing. Any thread.
  [[nodiscard]] virtual bool is_flushed() const noexcept { return true; }

  /// What `arm` makes readable, or -1.
  [[nodiscard]] virtual int descriptor() const noexcept { return -1; }

  /// Asks for a signal when a packet comes, or when a link that refused one has room. Returns how
  /// long it is safe to sleep: zero if `poll` already has work.
  [[nodiscard]] virtual duration arm() = 0;

  /// Follows every `arm`. `signalled` says that the descriptor was readable.
  virtual void disarm(bool /*signalled*/) {}
};

}  // namespace odeon::fabric
