#include "transports/mesh/session.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <new>

#include "transports/tcp/sockets.hpp"

namespace odeon::fabric::mesh {
namespace {

/// The most that the log holds in copies, and the most that waits there for the socket.
constexpr std::size_t window = std::size_t{2} << 20;
/// A receiver sends a receipt for this much, unless a frame of its own has carried the news.
constexpr std::uint64_t receipt_interval = window / 4;
/// A shorter frame is joined in the log and written from there. A longer one is written first, so
/// that the peer reads it while we copy.
constexpr std::size_t shortest_gathered = 2048;
/// So that nobody holds the lock for long.
constexpr std::size_t longest_write = std::size_t{1} << 20;

}  // namespace

commons::commons(endpoint_id own_id, const contact& own_listener, shm::epoll_set set, sleeper& bed,
                 const endpoint_options& options)
    : id{own_id},
      listener{own_listener},
      sockets{std::move(set)},
      driver{bed},
      patience{options.patience},
      reach_timeout{std::min(options.reach_timeout, options.patience)},
      on_shortage{options.on_shortage} {}

void commons::watch(session& added) {
  {
    const std::lock_guard guard{lock};
    newly_watched.push_back(&added);
    has_newly_watched = true;
  }
  // The driver may have armed for a sleep without end.
  driver.nudge();
}

session::session(commons& shared, peer_id peer, endpoint_id id, const contact& listener)
    : commons_{shared}, peer_{peer}, id_{id}, listener_{listener} {
  const std::lock_guard guard{lock_};
  ask_for_check();
}

bool session::has_room_for(std::size_t size) const noexcept {
  return stage_ != stage::ended && !has_gap_ && log_.unsent() < window &&
         log_.copied() + size <= window;
}

bool session::try_send(const packet& piece, bytes more) {
  const std::size_t size = piece.payload.size() + more.size();
  const std::lock_guard guard{lock_};
  if (!has_room_for(size)) return false;
  ask_for_check();
  log_.make_room(commons_.pool, sizeof(frame_header) + size);
  frame_header header = start_frame(frame_kind::packet, piece);
  header.size = static_cast<std::uint32_t>(size);
  const std::array parts{bytes{std::as_bytes(std::span{&header, 1})}, piece.payload, more};
  const bool is_first = log_.unsent() == 0;
  const bool is_gathered = is_first && size >= shortest_gathered;
  const std::size_t written = is_gathered ? write(parts) : 0;
  for (const bytes part : parts) log_.copy(part);
  log_.mark_sent(written);
  data_end_ = log_.end();
  if (is_gathered) {
    ask_for_room(log_.unsent() != 0);
  } else if (is_first || size >= shortest_gathered) {
    write_unsent();
  }
  return true;
}

bool session::try_lend(tag label, bytes head, bytes body) {
  const std::lock_guard guard{lock_};
  // It needs no room, but must not get ahead of the flow control.
  if (body.empty() || !has_room_for(std::min(head.size() + body.size(), largest_packet)))
    return false;
  ask_for_check();
  log_.make_room(commons_.pool, sizeof(frame_header) + head.size());
  const frame_header header = start_frame(frame_kind::loan, {label, head.size() + body.size(), {}});
  log_.copy(std::as_bytes(std::span{&header, 1}));
  log_.copy(head);
  log_.borrow(body);
  data_end_ = log_.end();
  write_unsent();
  return true;
}

std::uint64_t session::returned() {
  const std::lock_guard guard{lock_};
  return log_.returned();
}

void session::end_loans() noexcept {
  const std::lock_guard guard{lock_};
  if (!log_.has_loans()) return;
  has_gap_ = true;
  log_.clear();
  ask_for_room(false);
}

frame_header session::start_frame(frame_kind kind, const packet& piece) noexcept {
  const std::uint64_t received = reader_.received();
  reported_.store(received, std::memory_order_relaxed);
  return {piece.label, piece.remaining, received, 0, kind};
}

void session::append_control(frame_kind kind) {
  if (has_gap_ || has_said_farewell_ || stage_ == stage::ended) return;
  log_.make_room(commons_.pool, sizeof(frame_header));
  const frame_header header = start_frame(kind, {});
  log_.copy(std::as_bytes(std::span{&header, 1}));
  has_said_farewell_ = kind == frame_kind::farewell;
  write_unsent();
}

std::size_t session::write(std::span<const bytes> parts) noexcept {
  if (stage_ != stage::open || write_failure_ != 0) return 0;
  const ssize_t written = tcp::send_parts(socket_, parts);
  if (written < 0) {
    if (tcp::is_passing(errno)) return 0;
    write_failure_ = errno;
    // The driver sees the hang-up, after what the peer has sent.
    ::shutdown(socket_.get(), SHUT_RDWR);
    return 0;
  }
  may_hold_unsent_ = true;
  // Partner: `poller::poll`. A driver that misses it only looks a little later.
  if (!commons_.has_written.load(std::memory_order_relaxed))
    commons_.has_written.store(true, std::memory_order_relaxed);
  return static_cast<std::size_t>(written);
}

bool session::write_unsent() noexcept {
  std::array<bytes, tcp::most_parts> parts;
  const std::span<const bytes> unsent = log_.next_unsent(parts, longest_write);
  const std::size_t written = unsent.empty() ? 0 : write(unsent);
  log_.mark_sent(written);
  ask_for_room(log_.unsent() != 0);
  return written != 0;
}

void session::ask_for_room(bool is_wanted) noexcept {
  if (stage_ != stage::open || wants_room_.load(std::memory_order_relaxed) == is_wanted) return;
  wants_room_.store(is_wanted, std::memory_order_relaxed);
  commons_.sockets.report_room(socket_.get(), key(), is_wanted);
}

void session::ask_for_check() {
  if (is_watched_.load(std::memory_order_relaxed)) return;
  commons_.watch(*this);
  is_watched_.store(true, std::memory_order_relaxed);
}

bool session::flush() {
  const std::lock_guard guard{lock_};
  return write_unsent();
}

bool session::is_flushed() {
  const std::lock_guard guard{lock_};
  if (log_.confirmed() >= data_end_) return true;
  if (stage_ != stage::open || write_failure_ != 0 || log_.unsent() != 0 || log_.has_loans())
    return false;
  may_hold_unsent_ = may_hold_unsent_ && tcp::holds_unsent(socket_);
  return !may_hold_unsent_;
}

bool session::confirm(std::uint64_t received) {
  const std::lock_guard guard{lock_};
  return log_.confirm(received);
}

bool session::serve(packet_sink& sink) {
  if (stage_ != stage::open) [[unlikely]]
    return (stage_ == stage::connecting || stage_ == stage::calling) && continue_call(sink);
  const bool has_written = wants_room_.load(std::memory_order_relaxed) && flush();
  return read(sink) || has_written;
}

bool session::read(packet_sink& sink) {
  const std::span<std::byte, frame_reader::room_size> room{commons_.room.data(),
                                                           frame_reader::room_size};
  const frame_reader::outcome outcome =
      reader_.read({socket_, peer_, sink, *this, commons_.pool, room});
  if (outcome == frame_reader::outcome::idle) return false;
  if (outcome == frame_reader::outcome::lost) end();
  if (stage_ != stage::open) return true;
  if (outcome == frame_reader::outcome::broken) {
    take_break(sink);
    return true;
  }
  const std::uint64_t reported = reported_.load(std::memory_order_relaxed);
  send_receipt_if(reader_.loan_end() > reported ||
                  reader_.data_end() >= reported + receipt_interval);
  if (!is_watched_.load(std::memory_order_relaxed) && reader_.data_end() > reported) {
    const std::lock_guard guard{lock_};
    ask_for_check();
  }
  return true;
}

void session::send_receipt_if(bool is_due) {
  if (!is_due) return;
  const std::lock_guard guard{lock_};
  append_control(frame_kind::receipt);
}

bool session::say_farewell() {
  const std::lock_guard guard{lock_};
  append_control(frame_kind::farewell);
  return !was_open_ || log_.confirmed() >= data_end_;
}

void session::end() noexcept {
  const std::lock_guard guard{lock_};
  if (stage_ == stage::open) {
    try {
      append_control(frame_kind::farewell);
    } catch (const std::bad_alloc&) {  // NOLINT(bugprone-empty-catch): it sees the hang-up.
    }
    tcp::finish(socket_);
  }
  close_socket();
  stage_ = stage::ended;
  log_.clear();
  reader_.free_memory();
}

void session::close_socket() noexcept {
  if (socket_) commons_.sockets.remove(socket_.get());
  socket_ = {};
  wants_room_.store(false, std::memory_order_relaxed);
  write_failure_ = 0;
}

}  // namespace odeon::fabric::mesh
