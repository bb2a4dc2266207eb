#include "transports/shm/outbound.hpp"

#include <bit>
#include <mutex>

namespace odeon::fabric::shm {
namespace {

/// Nothing signals that the kernel would now take a connection or a descriptor that it refused.
constexpr duration greeting_retry = std::chrono::milliseconds{1};

}  // namespace

/// The writing end of a ring. The writer makes the ring and leaves it with the kernel, so packets
/// are on their way before the reader has done anything.
class alignas(cache_line) outbound final : public link {
 public:
  outbound(outbound_set& owner, peer_id peer, greeting hello, unique_fd socket, unique_fd segment,
           mapping memory)
      : memory_{std::move(memory)},
        writer_{memory_.as<ring>(), hello.bulk_bytes},
        one_sided_{one_sided_ring(memory_.as<ring>(), hello.bulk_bytes), hello.bulk_bytes},
        socket_{std::move(socket)},
        segment_{std::move(segment)},
        peer_{peer},
        hello_{hello},
        owner_{owner} {
    const std::lock_guard guard{owner_.lock_};
    owner_.members_.push_back(this);
  }
  outbound(const outbound&) = delete;
  outbound& operator=(const outbound&) = delete;

  ~outbound() override {
    owner_.sockets_.remove(socket_.get());
    const std::lock_guard guard{owner_.lock_};
    std::erase(owner_.members_, this);
  }

  bool try_send(const packet& piece) override { return try_write(piece, {}); }
  bool try_send_joined(tag label, bytes head, bytes body) override {
    return try_write({label, head.size() + body.size(), head}, body);
  }

  cell_writer* cells() noexcept override { return &writer_; }

  void announce() override {
    ring& shared = memory_.as<ring>();
    if (claim_doorbell(shared.reader_asleep)) [[unlikely]]
      ring_doorbell(socket_);
    // Partner: `shm_transport::set_backoff_hints`. A stale hint only costs time.
    if (shared.reader_backs_off.load(std::memory_order_relaxed) != 0)
      odeon::detail::prefetch_for_writing(&writer_.next_cell());
  }

  duration arm() noexcept {
    if (stage_.load() < stage::open) return greeting_retry;
    // Partner: the store in `try_write`.
    if (!may_refuse_.load(std::memory_order_relaxed)) return duration::max();
    is_armed_ = true;
    // Partner: `claim_doorbell` at the reader. The transport fences before the last look.
    memory_.as<ring>().writer_asleep.store(1, std::memory_order_relaxed);
    return duration::max();
  }

  void disarm() noexcept {
    if (!std::exchange(is_armed_, false)) return;
    // A reader that misses this only rings once for nothing.
    memory_.as<ring>().writer_asleep.store(0, std::memory_order_relaxed);
  }

 private:
  enum class stage : std::uint8_t { connecting, connected, watched, open, failed };

  [[gnu::flatten, gnu::noinline]] bool try_write(const packet& piece, bytes more) {
    if (stage_.load() != stage::open && !establish()) [[unlikely]]
      return false;
    const ring_writer::outcome outcome =
        (piece.label == reserved_tag ? one_sided_ : writer_).write(piece, more);
    // A hint for `arm`. The sender's lock and its nudge order it before the driver's next sleep.
    may_refuse_.store(writer_.may_refuse() || one_sided_.may_refuse(), std::memory_order_relaxed);
    if (outcome != ring_writer::outcome::written) [[unlikely]] {
      if (outcome == ring_writer::outcome::corrupt) fail();
      return false;
    }
    announce();
    if (const std::size_t size = piece.payload.size() + more.size();
        size > cell::inline_bytes && size <= longest_prepared_piece && piece.label != reserved_tag)
      writer_.prepare(size);
    return true;
  }

  /// Returns whether the link is open.
  [[gnu::noinline]] bool establish() {
    if (stage_ == stage::connecting) {
      const attempt outcome = connect_to(socket_, hello_.to);
      if (outcome == attempt::retry) return false;
      if (outcome == attempt::failed) hang_up(socket_);
      stage_ = stage::connected;
    }
    if (stage_ == stage::connected) {
      // Not before now, because a socket that is not connected reads as hung up.
      const socket_key key{socket_.get(), peer_};
      if (const result<> added = owner_.sockets_.add(key.fd, std::bit_cast<std::uint64_t>(key));
          !added) {
        owner_.on_shortage_(added.error());
        return false;
      }
      stage_ = stage::watched;
    }
    if (stage_ != stage::watched) return false;
    const attempt outcome = send_greeting(socket_, hello_, segment_);
    if (outcome == attempt::failed) fail();
    if (outcome != attempt::done) return false;
    segment_ = {};
    stage_ = stage::open;
    return true;
  }

  /// The driver sees the hang-up, and reports the loss after what the peer has sent.
  void fail() noexcept {
    stage_ = stage::failed;
    hang_up(socket_);
  }

  std::atomic<stage> stage_{stage::connecting};
  std::atomic<bool> may_refuse_{false};
  bool is_armed_ = false;
  mapping memory_;
  ring_writer writer_;
  ring_writer one_sided_;
  unique_fd socket_;
  unique_fd segment_;
  peer_id peer_;
  greeting hello_;
  outbound_set& owner_;
};

result<std::unique_ptr<link>> outbound_set::open(peer_id peer, greeting hello) {
  auto socket = open_socket();
  if (!socket) return socket.error();
  auto segment = create_segment(segment_size(hello.bulk_bytes));
  if (!segment) return segment.error();
  auto memory = mapping::open(*segment, segment_size(hello.bulk_bytes));
  if (!memory) return memory.error();
  return std::unique_ptr<link>{std::make_unique<outbound>(*this, peer, hello, std::move(*socket),
                                                          std::move(*segment), std::move(*memory))};
}

duration outbound_set::arm() noexcept {
  const std::lock_guard guard{lock_};
  duration safe = duration::max();
  for (outbound* each : members_) safe = std::min(safe, each->arm());
  return safe;
}

void outbound_set::disarm() noexcept {
  const std::lock_guard guard{lock_};
  for (outbound* each : members_) each->disarm();
}

}  // namespace odeon::fabric::shm
