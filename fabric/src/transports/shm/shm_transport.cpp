#include "transports/shm/shm_transport.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <string>
#include <vector>

#include "transports/epoll_set.hpp"
#include "transports/look_timer.hpp"
#include "transports/shm/outbound.hpp"
#include "transports/shm/poll_backoff.hpp"
#include "transports/shm/ring.hpp"
#include "transports/shm/segment.hpp"
#include "transports/shm/socket.hpp"

namespace odeon::fabric::shm {
namespace {

/// One poll takes at most this much from each ring, so that a flood starves nobody and what was
/// read is still in the cache when it is used.
constexpr std::size_t turn_packets = 64;
constexpr std::size_t turn_bytes = std::size_t{128} << 10;

/// An endpoint's bulk rings share this much, by the number of peers that it knows on this host.
constexpr std::size_t bulk_budget = std::size_t{4} << 20;

/// Nothing signals that there are descriptors again.
constexpr duration listening_pause = std::chrono::milliseconds{20};

/// The reading end of a peer's two rings.
struct inbound {
  [[nodiscard]] bool has_packet() const noexcept {
    return messages.has_packet() || one_sided.has_packet();
  }

  ring_reader messages;
  ring_reader one_sided;
  peer_id peer;
  endpoint_id id;
  mapping memory;
  unique_fd socket;
  /// Whether its last turn had only messages.
  bool was_passed = false;
};

class shm_transport final : public transport {
 public:
  shm_transport(endpoint_id id, std::string host, unique_fd listener, epoll_set sockets,
                shortage_handler on_shortage)
      : id_{id},
        host_{std::move(host)},
        listener_{std::move(listener)},
        sockets_{std::move(sockets)},
        on_shortage_{std::move(on_shortage)} {}

  [[nodiscard]] std::string_view name() const noexcept override { return "shm"; }
  [[nodiscard]] std::size_t max_payload() const noexcept override { return largest_piece; }
  [[nodiscard]] bytes contact() const noexcept override { return std::as_bytes(std::span{host_}); }
  [[nodiscard]] int descriptor() const noexcept override { return sockets_.descriptor(); }
  [[nodiscard]] bool shares_memory() const noexcept override { return true; }

  [[nodiscard]] std::size_t ring_size() const noexcept override {
    const std::size_t share = std::bit_floor(bulk_budget / std::max(neighbours_.load(), 1U));
    return std::clamp(share, least_bulk_bytes, most_bulk_bytes);
  }

  std::optional<route> route_to(endpoint_id /*id*/, bytes host) override {
    if (!std::ranges::equal(host, contact())) return std::nullopt;
    return neighbours_++;
  }

  result<std::unique_ptr<link>> open(peer_id peer, endpoint_id id, route /*way*/) override {
    auto opened = outbound_.open(peer, {id_, id, ring_size()});
    if (!opened) on_shortage_(opened.error());
    return opened;
  }

  void drop(endpoint_id id) override {
    const auto from = std::ranges::find(inbound_, id, &inbound::id);
    if (from != inbound_.end()) close_inbound(from->peer);
  }

  void release(route /*way*/) override { --neighbours_; }

  bool poll(packet_sink& sink) override {
    if (timer_.count()) [[unlikely]]
      return poll_everything(sink);
    if (packets_read_ != 0) return poll_after_packet(sink);
    return look(sink);
  }

  bool take_short(tag label, detail::short_message& into, unsigned looks) override {
    if (packets_read_ != 0) back_off();
    for (std::size_t made = 0; made < looks && !inbound_.empty(); made += inbound_.size()) {
      for (inbound& from : inbound_) {
        if (!from.has_packet()) continue;
        if (!from.messages.has_packet() || !from.messages.try_read_short(label, into)) return false;
        into.peer = from.peer;
        packets_read_ = 1;
        report(from, from.messages);
        return true;
      }
    }
    return false;
  }

  bool read_next(peer_id peer, tag label, detail::in_place_reader& reader,
                 unsigned looks) override {
    const auto from = find_inbound(peer);
    if (from == inbound_.end()) return false;
    if (packets_read_ != 0) back_off();
    for (unsigned made = 1; !from->messages.has_packet(); ++made)
      if (made >= looks) return false;
    if (!from->messages.read_if([&](const packet& piece) {
          return piece.label == label && piece.remaining == piece.payload.size() &&
                 reader.try_read(peer, piece.payload);
        }))
      return false;
    packets_read_ = 1;
    report(*from, from->messages);
    return true;
  }

  duration arm() override {
    set_reader_asleep(1);
    const duration safe = outbound_.arm();
    // Partner: the fence in `claim_doorbell`.
    store_load_fence();
    for (const inbound& from : inbound_)
      if (from.has_packet()) return duration::zero();
    return is_starved_ ? std::min(safe, listening_pause) : safe;
  }

  void disarm(bool signalled) override {
    set_reader_asleep(0);
    outbound_.disarm();
    was_empty_ = false;
    if (signalled || is_starved_) timer_.expire();
  }

 private:
  void set_reader_asleep(std::uint32_t asleep) noexcept {
    // Partner: `claim_doorbell` at the writer, which rings once for nothing if it misses a 0.
    for (const inbound& from : inbound_)
      from.memory.as<ring>().reader_asleep.store(asleep, std::memory_order_relaxed);
  }

  /// A packet that was waited for is mostly alone, and a look for the next is a cache miss.
  [[gnu::always_inline]] bool look(packet_sink& sink) {
    for (inbound& from : inbound_)
      if (from.has_packet()) return read_rings(&from, sink, was_empty_ ? 1 : turn_packets);
    was_empty_ = true;
    return false;
  }

  /// Before the first look after a packet.
  [[gnu::always_inline]] void back_off() noexcept {
    if (backoff_.count(std::exchange(packets_read_, 0))) [[unlikely]]
      end_window();
    if (!backoff_.is_on()) return;
    was_empty_ = true;
    if (!backoff_.pauses()) return;
    backoff_.pause();
    backoff_.note_first_look(
        std::ranges::any_of(inbound_, [](const inbound& from) { return from.has_packet(); }));
  }

  [[gnu::noinline]] void end_window() noexcept {
    backoff_.end_window(std::chrono::steady_clock::now());
    set_backoff_hints();
  }

  void set_backoff_hints() const noexcept {
    const std::uint32_t wanted = backoff_.is_on() ? 1 : 0;
    // Partner: `outbound::announce`, which keeps its copy of the line unless the hint changes.
    for (const inbound& from : inbound_)
      if (auto& hint = from.memory.as<ring>().reader_backs_off;
          hint.load(std::memory_order_relaxed) != wanted)
        hint.store(wanted, std::memory_order_relaxed);
  }

  // The three below are kept out of line so that an empty poll saves no registers.

  [[gnu::noinline]] bool poll_after_packet(packet_sink& sink) {
    back_off();
    return look(sink);
  }

  [[gnu::noinline]] bool poll_everything(packet_sink& sink) {
    const bool moved = timer_.is_due() && look_at_sockets(sink);
    if (packets_read_ != 0) back_off();
    return (backoff_.is_on() ? look(sink) : read_rings(inbound_.data(), sink, turn_packets)) ||
           moved;
  }

  /// Gives a turn of up to `most` packets to `from` and each ring after it.
  [[gnu::noinline]] bool read_rings(inbound* from, packet_sink& sink, std::size_t most) {
    bool moved = false;
    for (const inbound* end = inbound_.data() + inbound_.size(); from != end; ++from) {
      if (!from->has_packet()) continue;
      moved = true;
      if (!read_turn(*from, sink, most)) [[unlikely]] {
        close_inbound(from->peer);
        break;
      }
    }
    was_empty_ = !moved;
    return moved;
  }

  [[gnu::always_inline]] static void report(inbound& from, ring_reader& reader) {
    if (reader.report() && claim_doorbell(from.memory.as<ring>().writer_asleep)) [[unlikely]]
      ring_doorbell(from.socket);
  }

  /// Messages go first, and are served before the next one-sided packet is read. That waits for one
  /// turn at most. False, if the peer is lost.
  [[gnu::always_inline]] bool read_turn(inbound& from, packet_sink& sink, std::size_t most) {
    if (from.messages.has_packet() && !(from.was_passed && from.one_sided.has_packet())) {
      from.was_passed = true;
      return read_packets(from, from.messages, sink, most, [] { return true; });
    }
    from.was_passed = false;
    return read_one_sided(from, sink, most);
  }

  [[gnu::noinline]] bool read_one_sided(inbound& from, packet_sink& sink, std::size_t most) {
    return !from.one_sided.has_packet() || read_packets(from, from.one_sided, sink, most, [&] {
      return !from.messages.has_packet();
    });
  }

  /// Only for a ring that has a packet. False, if the peer is lost.
  [[gnu::always_inline]] bool read_packets(inbound& from, ring_reader& reader, packet_sink& sink,
                                           std::size_t most, const auto& goes_on) {
    std::size_t packets = 0;
    std::size_t size = 0;
    do {
      packet piece;
      if (!reader.read(piece)) [[unlikely]] {
        sink.lose(from.peer, errc::malformed, "its ring is corrupt");
        return false;
      }
      if (!sink.deliver(from.peer, piece)) [[unlikely]]
        return false;
      report(from, reader);
      size += piece.payload.size();
      ++packets_read_;
    } while (++packets < most && size < turn_bytes && reader.has_packet() && goes_on());
    return true;
  }

  [[gnu::noinline]] bool look_at_sockets(packet_sink& sink) {
    std::array<epoll_event, 64> room;  // NOLINT(*-member-init): the kernel fills it.
    const std::span<epoll_event> events = sockets_.look(room);
    if (events.size() == room.size()) timer_.expire();
    bool has_callers = is_starved_;
    std::vector<peer_id> gone;
    for (const epoll_event& ready : events) {
      const auto key = std::bit_cast<socket_key>(std::uint64_t{ready.data.u64});
      if (key.peer == any_peer) {
        has_callers = true;
      } else if ((ready.events & (EPOLLHUP | EPOLLERR)) != 0) {
        gone.push_back(key.peer);
      } else {
        clear_doorbell(key.fd);
      }
    }
    // A peer that has gone may have left a ring that we have not accepted yet.
    const bool admitted = (has_callers || !gone.empty()) && admit_callers(sink);
    for (const peer_id peer : gone) bury(peer, sink);
    return admitted || !gone.empty();
  }

  /// Returns whether any caller was dealt with.
  bool admit_callers(packet_sink& sink) {
    bool any = std::erase_if(callers_, [&](unique_fd& socket) { return admit(socket, sink); }) != 0;
    while (unique_fd socket = accept_from(listener_)) {
      if (admit(socket, sink)) {
        any = true;
      } else if (const result<> watched = watch(socket, any_peer)) {
        callers_.push_back(std::move(socket));
      } else {
        on_shortage_(watched.error());
      }
    }
    if (const int code = errno; code != EAGAIN) {
      if (has_caller(listener_)) on_shortage_(system_failure("accept", code));
      // The listener stays readable, and would keep the driver awake.
      if (!std::exchange(is_starved_, true)) sockets_.remove(listener_.get());
    } else if (is_starved_) {
      is_starved_ = !watch(listener_, any_peer);
    }
    return any;
  }

  /// Takes the socket if its greeting is good. False, if that has not come yet.
  bool admit(unique_fd& socket, packet_sink& sink) {
    greeting hello;
    unique_fd segment;
    const attempt outcome = receive_greeting(socket, hello, segment);
    if (outcome == attempt::retry) return false;
    sockets_.remove(socket.get());
    if (outcome == attempt::failed || hello.to != id_) return true;
    const std::optional<peer_id> peer = sink.introduce(*this, hello.from, contact());
    // An endpoint opens one ring to us in its life.
    if (!peer || find_inbound(*peer) != inbound_.end()) return true;
    if (const result<> attached = attach(*peer, socket, segment, hello); !attached)
      sink.lose(*peer, attached.error().code(), attached.error().what());
    return true;
  }

  result<> attach(peer_id peer, unique_fd& socket, const unique_fd& segment,
                  const greeting& hello) {
    const std::size_t bulk_bytes = hello.bulk_bytes;
    if (!bulk_ring::is_valid_size(bulk_bytes))
      return error{errc::malformed, "its ring has an impossible size"};
    if (!segment) return error{errc::unavailable, "its ring did not arrive (see ulimit -n)"};
    auto memory = mapping::open(segment, segment_size(bulk_bytes));
    if (!memory) return memory.error();
    if (auto watched = watch(socket, peer); !watched) return watched;
    ring& first = memory->as<ring>();
    inbound_.push_back({{first, bulk_bytes},
                        {one_sided_ring(first, bulk_bytes), bulk_bytes},
                        peer,
                        hello.from,
                        std::move(*memory),
                        std::move(socket)});
    return {};
  }

  result<> watch(const unique_fd& socket, peer_id peer) {
    return sockets_.add(socket.get(), std::bit_cast<std::uint64_t>(socket_key{socket.get(), peer}));
  }

  /// Reads what a peer that hung up has left, which is two rings at most, and reports it lost.
  void bury(peer_id peer, packet_sink& sink) {
    if (const auto from = find_inbound(peer); from != inbound_.end()) {
      for (std::size_t turns = 0; turns < 2 * cell_count && from->has_packet(); ++turns)
        if (!read_turn(*from, sink, turn_packets)) break;
      close_inbound(peer);
    }
    sink.lose(peer, errc::peer_lost, "it has gone");
  }

  std::vector<inbound>::iterator find_inbound(peer_id peer) {
    return std::ranges::find(inbound_, peer, &inbound::peer);
  }

  [[gnu::noinline]] void close_inbound(peer_id peer) {
    const auto from = find_inbound(peer);
    sockets_.remove(from->socket.get());
    hang_up(from->socket);
    inbound_.erase(from);
  }

  look_timer timer_;
  bool was_empty_ = false;
  /// The packets that it has taken since it last looked for more.
  std::uint32_t packets_read_ = 0;
  poll_backoff backoff_;
  /// The last `accept` failed, so the listener is out of the epoll set, and each look tries again.
  bool is_starved_ = false;
  std::vector<inbound> inbound_;
  endpoint_id id_;
  std::atomic<route> neighbours_{0};
  std::string host_;
  unique_fd listener_;
  epoll_set sockets_;
  shortage_handler on_shortage_;
  /// Connections whose greeting has not come yet.
  std::vector<unique_fd> callers_;
  outbound_set outbound_{sockets_, on_shortage_};
};

}  // namespace

result<std::unique_ptr<transport>> open_transport(endpoint_id id, const endpoint_options& options) {
  auto host = host_identity();
  if (!host) return host.error();
  auto listener = listen_as(id);
  if (!listener) return listener.error();
  auto sockets = epoll_set::open();
  if (!sockets) return sockets.error();
  const socket_key key{listener->get(), any_peer};
  if (auto added = sockets->add(key.fd, std::bit_cast<std::uint64_t>(key)); !added)
    return added.error();
  shortage_handler on_shortage = options.on_shortage;
  if (!on_shortage) on_shortage = [](const error&) {};
  return std::unique_ptr<transport>{std::make_unique<shm_transport>(
      id, std::move(*host), std::move(*listener), std::move(*sockets), std::move(on_shortage))};
}

}  // namespace odeon::fabric::shm
