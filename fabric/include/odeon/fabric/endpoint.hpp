#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/completion_queue.hpp"
#include "odeon/fabric/memory.hpp"
#include "odeon/fabric/repair.hpp"
#include "odeon/fabric/result.hpp"

namespace odeon::fabric {

class fault_filter;
class sim_network;

namespace detail {
struct endpoint_access;
}

struct endpoint_options {
  /// Any of `self`, `shm`, `ofi:PROVIDER`, `tcp` and `sim`. Each peer gets the first that reaches
  /// it. `self` reaches only the endpoint itself, `shm` every endpoint of this user on this host,
  /// and `tcp` only those that it dials or accepts, unless `tcp_by_address` is set.
  std::vector<std::string> transports{"self", "shm"};
  /// The network interface, device or domain for `ofi` and for `tcp_by_address`. Empty lets the
  /// transport choose.
  std::string interface;
  /// The network for `sim`, which must outlive the endpoint.
  sim_network* network = nullptr;
  /// Larger messages are refused by the sender, and end the link at the receiver.
  std::size_t max_message = std::size_t{64} << 30;
  /// A peer that does not answer for this long, after its connection broke or while datagrams wait
  /// for it, is lost. With `duration::max()`, silence alone loses nobody.
  duration patience = std::chrono::seconds{10};
  /// Makes `ofi:udp` and a `sim` of datagrams reliable, if both ends have it. Without one, their
  /// messages are as those of `post_loose`, and they have no one-sided operations.
  repair_factory repair = nullptr;
  /// For tests. It must outlive the endpoint.
  fault_filter* faults = nullptr;
  /// For tests: a real transport that is reliable carries datagrams instead, as `ofi:udp` does.
  bool as_datagrams = false;
  /// A peer is lost with `errc::overloaded` when more bytes than this would wait here for its link.
  /// Each message counts 256 more than its size, and one always fits while none waits.
  std::size_t max_backlog = std::numeric_limits<std::size_t>::max();
  /// For an endpoint that strangers can reach. It hears only the peers that it added, dialled or
  /// accepted, loses one that sends a tag with no subscription, and maps no peer's pages. An
  /// accepted peer is also limited until `trust`.
  bool guarded = false;
  /// On `ofi` and with `tcp_by_address`, a peer is lost once the network or the provider has kept
  /// us from it for this long, or for `patience` if that is shorter. A peer that only does not call
  /// `progress` never is.
  duration reach_timeout = std::chrono::seconds{10};
  /// Is told when a link fails or must wait for want of something on this host, such as
  /// descriptors, before the peer can notice. Any thread calls it, and it may not use the endpoint.
  std::function<void(const error&)> on_shortage{};
  /// Makes `tcp` reach the endpoints that also have this option by their address, over connections
  /// that it makes and mends itself. The endpoint then listens on `interface`, and `listen` and
  /// `dial` are not available.
  bool tcp_by_address = false;
};

/// What the transport to a peer offers.
struct peer_path {
  /// Whether messages arrive once and in order.
  bool is_reliable = true;
  /// Whether its NIC moves the bytes of any registered memory, with no copy.
  bool has_rdma = false;
  /// The largest message that takes one datagram, or 0 if the transport has no datagrams.
  std::size_t datagram_size = 0;
  /// Whether it goes through this host's memory.
  bool shares_memory = false;
};

/// A peer that owes an answer, on a transport that cannot tell whether the way to it is blocked or
/// it only does not call `progress`.
struct silent_peer {
  peer_id peer = any_peer;
  /// It stays the same until the peer is heard.
  time_point since{};
  /// How often it has been asked since then.
  std::uint32_t tries = 0;
};

/// Sends and receives tagged messages of any size. Messages from one endpoint to another arrive
/// whole, once and in order, unless they travel as datagrams with no repair.
///
/// One thread at a time drives an endpoint. Calls marked "any thread" may run beside it.
class endpoint {
 public:
  static result<std::unique_ptr<endpoint>> open(const endpoint_options& options = {});

  ~endpoint();

  /// Ends every link, as destruction does. Operations still pending complete with `errc::shutdown`,
  /// and later ones are refused. No other call may run beside it.
  void close();

  /// Opaque bytes for another endpoint's `add_peer`. Any thread.
  [[nodiscard]] bytes address() const noexcept;

  /// Picks the transport, and opens nothing until the first message. An endpoint that is added
  /// twice, or that wrote to us first, keeps its number. Any thread.
  result<peer_id> add_peer(bytes address);

  /// Accepts connections at `HOST:PORT` or `[IPV6]:PORT`, on `tcp` or `sim`. Each is a new peer,
  /// which `event::accepted` announces to the subscriptions of that moment. Gives the numeric
  /// address, with a free port for port 0. Fails with `errc::invalid_argument` for bad text or an
  /// unknown host, `errc::already_exists` if the address is in use or the endpoint listens already,
  /// `errc::not_found` if the address is another host's, and else `errc::unavailable`.
  result<std::string> listen(std::string_view host_port);
  /// The connections that were accepted stay.
  void stop_listening();

  /// A new peer, to which posts may follow at once. A connection that fails shows as its loss,
  /// though on `sim` a name that nobody has fails here, with `errc::peer_lost`. It blocks only to
  /// look up a name, whose first address it takes.
  result<peer_id> dial(std::string_view host_port);

  /// The other end's numeric `HOST:PORT` for a peer that was dialled or accepted, even a lost one.
  /// Otherwise empty.
  [[nodiscard]] std::string origin_of(peer_id peer) const;

  /// Fails with `errc::refused` unless a process of this user holds the other end, on loopback. It
  /// is for a peer that was dialled or accepted, once that has spoken. On `sim` every such peer
  /// passes.
  result<> check_same_user(peer_id peer) const;

  /// Until this call or `add_peer`, a guarded endpoint loses an accepted peer that sends a message
  /// above 4 KiB, or anything one-sided.
  void trust(peer_id peer);

  /// Shows a peer that was dialled or accepted that this process runs, even while no thread drives
  /// the endpoint. It sends more of what waits for the peer, or else an empty message with that
  /// tag. Any thread.
  void keep_alive(peer_id peer, tag label);
  /// On `tcp`: whether any byte of the peer's has come since the last call, even of a message that
  /// is not whole yet. Otherwise false.
  [[nodiscard]] bool has_heard(peer_id peer);

  /// On datagrams, and on every `ofi` provider but `tcp`. A program that knows that one of them
  /// does call `progress` can `drop` it.
  [[nodiscard]] std::vector<silent_peer> silent_peers();

  /// The transport that was picked. These throw for an unknown number. Any thread.
  [[nodiscard]] std::string_view transport_of(peer_id peer) const;
  [[nodiscard]] peer_path path_to(peer_id peer) const;

  /// The IP interface of its first transport that has one, or nothing. Any thread.
  [[nodiscard]] std::string interface() const;

  /// Takes the peer for lost, as if it had gone: for a program that knows better than the
  /// transport.
  void drop(peer_id peer, std::string_view why);

  /// Drops the peer without telling the subscriptions, and frees all that is kept for it. Its
  /// pending operations fail, and the spans that `mapped` gave for it end. A later peer may get its
  /// number, so no thread may use that during or after the call.
  void forget(peer_id peer);

  /// Borrows `message` until its completion. If the call fails there is no completion.
  result<> send(peer_id peer, tag label, bytes message, completion_queue& queue,
                void* context = nullptr);

  /// Sends without a completion, copying whatever cannot leave at once. Any thread.
  result<> post(peer_id peer, tag label, bytes message);
  /// The same, keeping the buffer instead of a copy. Any thread.
  result<> post(peer_id peer, tag label, buffer&& message);

  /// Posts only if the link is open and takes the whole message now, as one packet. Any thread.
  [[nodiscard]] bool try_post(peer_id peer, tag label, bytes message);
  /// Whether messages wait here for room on the link. When they have left, a `progress` returns
  /// true. Any thread.
  [[nodiscard]] bool has_backlog(peer_id peer);
  /// Posts up to 1 MiB as bare datagrams, if the transport has them. The message then arrives whole
  /// or not at all, in no order, and perhaps twice. Any thread.
  result<> post_loose(peer_id peer, tag label, bytes message);

  /// Takes the oldest message with that tag from that peer, whether or not it has come yet. A
  /// longer one fills `into`, and completes with `errc::too_large`.
  result<> receive(peer_id peer, tag label, std::span<std::byte> into, completion_queue& queue,
                   void* context = nullptr);

  /// Fails with `errc::cancelled` each `receive` of that tag whose message has not begun to arrive.
  void cancel(tag label);

  /// From now on, every message with that tag that no `receive` waits for goes to `queue`.
  /// So do those that have already come, and the news of peers already lost.
  void subscribe(tag label, completion_queue& queue, void* context = nullptr);

  /// Lets peers put into, get from and update this memory, which must outlive the region. If the
  /// NIC cannot register it, that still works, through messages. Any thread.
  result<region> register_memory(std::span<std::byte> memory);
  /// The same for one peer: to any other the key is unknown. A guarded endpoint never gives this
  /// memory to a NIC, whose keys can be guessed.
  result<region> register_memory(std::span<std::byte> memory, peer_id only_for);
  /// The same for pages that the region then owns, and that peers on `shm` copy into themselves.
  result<region> register_memory(shared_pages pages);
  /// Lets a NIC read this memory for puts, with no copy. It gives peers no access. The memory must
  /// outlive the region, and may overlap other regions. Any thread.
  result<region> register_source(bytes memory);

  /// The region's memory, if this process can use it directly for as long as the endpoint lives:
  /// shared pages of its own, or of a peer on `shm`. Otherwise empty, as it is once the region has
  /// gone, whose memory then reads as zeros. After the first call for a key it takes no lock. Any
  /// thread.
  [[nodiscard]] std::span<std::byte> mapped(peer_id peer, const memory_key& key) noexcept;

  // One-sided operations, at an offset in a peer's region. They borrow `local` until they complete,
  // are not ordered against each other or messages, and need nothing more of the calling thread.
  // Any thread may start one, and the driver completes it. If the call fails there is no
  // completion.

  /// Completes with `event::put` once the bytes are visible at the peer. If asked to, it first
  /// completes with `event::sent` once `local` is free, which it does exactly once, even if it
  /// fails.
  result<> put(peer_id peer, const memory_key& key, std::uint64_t offset, const std::byte* local,
               const pattern& shape, completion_queue& queue, void* context,
               bool report_sent = false);
  /// Completes with `event::got`.
  result<> get(peer_id peer, const memory_key& key, std::uint64_t offset, std::byte* local,
               const pattern& shape, completion_queue& queue, void* context);
  /// Completes with `event::updated`, once `before` holds the word's value before the step.
  result<> update(peer_id peer, const memory_key& key, std::uint64_t offset,
                  const atomic_step& step, std::uint64_t& before, completion_queue& queue,
                  void* context);

  /// Moves what can move, without blocking. Returns whether anything did.
  bool progress();

  /// Whether everything that was sent, posted or started has left this process, so that closing
  /// would not lose it. More than a transport holds needs the receiver's progress. Any thread.
  [[nodiscard]] bool is_flushed() const noexcept;

  /// Arms every transport, looks once more, then sleeps until `progress` has work, `wake` is
  /// called, or `timeout` passes (`duration::max()` never does). It may return early. With `sim`
  /// it returns at once.
  void wait(duration timeout);
  /// The same for this endpoint and `others` together, all of which the calling thread drives. It
  /// returns when any of them would.
  void wait(duration timeout, std::span<endpoint* const> others);

  /// Ends the current `wait`, or else the next one. Any thread.
  void wake() noexcept;

  /// Where this endpoint's buffers come from. Any thread.
  [[nodiscard]] buffer_pool& buffers() noexcept;

 private:
  friend struct detail::endpoint_access;

  class state;
  explicit endpoint(std::unique_ptr<state> opened);

  std::unique_ptr<state> state_;
};

}  // namespace odeon::fabric
