#include "transports/tcp/connection.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <mutex>

namespace odeon::fabric::tcp {
namespace {

/// Packets join those that wait for the socket up to this size, and then leave in one write.
constexpr std::size_t most_gathered = std::size_t{16} << 10;
/// One turn reads this much, so that a flood of small messages starves nobody. The rest of a large
/// message may come on top.
constexpr std::size_t turn_size = std::size_t{64} << 10;

std::string reason_for(int code) {
  if (code == 0 || code == ECONNRESET || code == EPIPE) return "it has gone";
  std::string text = std::generic_category().message(code);
  text.front() = static_cast<char>(std::tolower(text.front()));
  return text;
}

}  // namespace

connection::connection(commons& shared, named_socket opened) noexcept
    : commons_{shared},
      origin_{std::move(opened.address)},
      socket_{std::move(opened.socket)},
      failure_{opened.failure} {}

result<> connection::enlist() {
  return commons_.sockets.add(socket_.get(), key());
}

bool connection::try_send(const packet& piece, bytes more) {
  const message_header header{piece.label, piece.remaining};
  const std::size_t size = piece.payload.size() + more.size();
  const std::lock_guard guard{lock_};
  const bool was_waiting = !kept_.empty();
  if (!socket_ || failure_ != 0 || (was_waiting && kept_.size() + size > most_gathered))
    return false;
  const std::array<bytes, 4> parts{
      has_begun_ ? bytes{} : std::as_bytes(std::span{preamble}),
      is_within_message_ ? bytes{} : std::as_bytes(std::span{&header, 1}), piece.payload, more};
  has_begun_ = true;
  is_within_message_ = size < piece.remaining;

  // Half a packet cannot be taken back, so there is no carrying on without memory for the rest.
  [&]() noexcept {  // NOLINT(bugprone-exception-escape)
    std::size_t written = was_waiting ? 0 : write(parts);
    for (const bytes part : parts) {
      const bytes rest = part.subspan(std::min(written, part.size()));
      written -= part.size() - rest.size();
      if (!rest.empty()) kept_.insert(kept_.end(), rest.data(), rest.data() + rest.size());
    }
  }();
  if (!was_waiting && !kept_.empty()) commons_.sockets.report_room(socket_.get(), key(), true);
  // Partner: `poller::poll`. A driver that misses it only looks a little later.
  if (!commons_.has_written.load(std::memory_order_relaxed))
    commons_.has_written.store(true, std::memory_order_relaxed);
  return true;
}

std::size_t connection::write(std::span<const bytes> parts) noexcept {
  const ssize_t written = send_parts(socket_, parts);
  if (written < 0) {
    if (is_passing(errno)) return 0;
    failure_ = errno;
    // The driver sees the hang-up, and reports the loss after what the peer has sent.
    ::shutdown(socket_.get(), SHUT_RDWR);
    return 0;
  }
  may_hold_unsent_ = true;
  if (!needs_check_) [[unlikely]] {
    if (!std::exchange(has_connected_, true)) lift_time_limit(socket_);
    needs_check_ = true;
    // The driver may have armed for a sleep without end.
    if (!commons_.needs_checks.exchange(true)) commons_.driver.nudge();
  }
  return static_cast<std::size_t>(written);
}

bool connection::write_kept() noexcept {
  if (!socket_ || failure_ != 0 || kept_.empty()) return false;
  const std::size_t written = write(std::array{bytes{kept_}});
  kept_.erase(kept_.begin(), kept_.begin() + static_cast<std::ptrdiff_t>(written));
  return written != 0;
}

bool connection::flush() {
  const std::lock_guard guard{lock_};
  if (!write_kept()) return false;
  if (kept_.empty()) {
    kept_ = std::vector<std::byte>{};
    commons_.sockets.report_room(socket_.get(), key(), false);
  }
  return true;
}

bool connection::is_flushed() {
  const std::lock_guard guard{lock_};
  if (!kept_.empty()) return false;
  may_hold_unsent_ = may_hold_unsent_ && socket_ && holds_unsent(socket_);
  return !may_hold_unsent_;
}

bool connection::read(std::span<std::byte> room, packet_sink& sink) {
  if (!socket_) return false;
  const std::size_t most = turn_size + std::min(reader_.awaited(), room.size() - turn_size);
  const ssize_t size = ::recv(socket_.get(), room.data(), most, 0);
  if (size < 0 && is_passing(errno)) return false;
  has_read_ = true;
  if (size <= 0) {
    lose(size < 0 ? errno : 0, sink);
  } else if (!reader_.feed(room.first(static_cast<std::size_t>(size)), peer, sink)) {
    close();
  }
  return true;
}

bool connection::has_heard() noexcept {
  return std::exchange(has_read_, false) || (socket_ && holds_unread(socket_));
}

void connection::check(duration interval, packet_sink& sink) {
  {
    const std::lock_guard guard{lock_};
    if (!socket_ || !needs_check_) return;
    // Half, since the kernel's clock is coarse.
    const delivery state = delivery_of(socket_.get(), interval / 2);
    needs_check_ = state != delivery::done;
    if (needs_check_) commons_.needs_checks = true;
    unanswered_checks_ = state == delivery::unanswered ? unanswered_checks_ + 1 : 0;
  }
  if (unanswered_checks_ >= checks_in_patience) lose(ETIMEDOUT, sink);
}

void connection::lose(int code, packet_sink& sink) {
  {
    const std::lock_guard guard{lock_};
    // A write that comes after the kernel has told us the cause only finds a broken pipe.
    if (failure_ != 0 && failure_ != EPIPE) code = failure_;
  }
  sink.lose(peer, errc::peer_lost, reason_for(code));
  close();
}

void connection::close() noexcept {
  const std::lock_guard guard{lock_};
  if (!socket_) return;
  write_kept();
  commons_.sockets.remove(socket_.get());
  finish(socket_);
  socket_ = {};
  kept_ = std::vector<std::byte>{};
  reader_ = {};
}

}  // namespace odeon::fabric::tcp
