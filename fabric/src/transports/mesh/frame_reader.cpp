#include "transports/mesh/frame_reader.hpp"

#include <sys/socket.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "base/copy.hpp"
#include "transports/tcp/sockets.hpp"

namespace odeon::fabric::mesh {
namespace {

/// After a frame of this size the next is likely long too. So only its start is read into the
/// shared buffer: a second system call costs less than moving its bytes from there.
constexpr std::size_t long_frame = std::size_t{32} << 10;
constexpr std::size_t short_lookahead = 512;
/// So that one long message does not hold up the other peers.
constexpr std::size_t longest_read = std::size_t{1} << 20;

}  // namespace

frame_reader::outcome frame_reader::read(const turn& now) {
  turn_ = &now;
  is_broken_ = false;
  const std::uint64_t before = received();
  if (awaited_ == 0 && !read_start()) return outcome::lost;
  if (awaited_ != 0 && !read_rest()) return outcome::lost;
  if (is_broken_) return outcome::broken;
  return received() != before ? outcome::moved : outcome::idle;
}

bool frame_reader::read_start() {
  const std::size_t size = receive(turn_->room.first(lookahead_).subspan(carried_size_), {});
  if (size == 0) return true;
  copy_bytes(bytes{carried_}.first(carried_size_), turn_->room.data());
  return parse(turn_->room.first(std::exchange(carried_size_, 0) + size));
}

bool frame_reader::read_rest() {
  packet_sink& sink = turn_->sink;
  ahead_ = 0;
  // A transport that closes has a sink without a site.
  if (landing_site* const site = way_ == way::landed ? sink.landings() : nullptr) {
    if (!site->land(turn_->from, header_.label, *this)) return false;
  } else if (way_ == way::gathered) {
    read({gathered_.data() + (gathered_.size() - awaited_), awaited_});
    if (awaited_ != 0) return true;
    const buffer whole = std::move(gathered_);
    if (!sink.deliver(turn_->from, {header_.label, header_.remaining, whole.view()})) return false;
  } else {
    const std::uint64_t remaining = header_.remaining - (payload_size() - awaited_);
    const bytes part = turn_->room.first(read({}));
    if (!part.empty() && !sink.deliver(turn_->from, {header_.label, remaining, part})) return false;
  }
  if (awaited_ != 0) return true;
  end_frame();
  return parse(turn_->room.first(ahead_));
}

std::size_t frame_reader::read(std::span<std::byte> into) noexcept {
  const bool is_placed = !into.empty();
  if (!is_placed) into = turn_->room;
  into = into.first(std::min<std::uint64_t>({into.size(), awaited_, longest_read}));
  const bool looks_ahead = is_placed && into.size() == awaited_;
  const std::size_t size = receive(into, turn_->room.first(looks_ahead ? lookahead_ : 0));
  const std::size_t taken = std::min(size, into.size());
  ahead_ = size - taken;
  awaited_ -= taken;
  return taken;
}

std::size_t frame_reader::receive(std::span<std::byte> first,
                                  std::span<std::byte> second) noexcept {
  ssize_t size = 0;
  if (second.empty()) {
    size = ::recv(turn_->socket.get(), first.data(), first.size(), 0);
  } else {
    std::array<iovec, 2> parts{{{first.data(), first.size()}, {second.data(), second.size()}}};
    msghdr message{};
    message.msg_iov = parts.data();
    message.msg_iovlen = parts.size();
    size = ::recvmsg(turn_->socket.get(), &message, 0);
  }
  if (size > 0) {
    received_.store(received() + static_cast<std::size_t>(size), std::memory_order_relaxed);
    return static_cast<std::size_t>(size);
  }
  failure_ = size < 0 ? errno : 0;
  is_broken_ = !tcp::is_passing(failure_);
  return 0;
}

bool frame_reader::parse(bytes input) {
  while (input.size() >= sizeof header_) {
    std::memcpy(&header_, input.data(), sizeof header_);
    if (!accept_header()) return false;
    const bytes rest = input.subspan(sizeof header_);
    const std::uint64_t size = payload_size();
    if (size > rest.size()) {
      if (rest.size() >= landing_site::least_offered) return begin(rest);
      break;
    }
    if (header_.kind != frame_kind::receipt &&
        !turn_->sink.deliver(turn_->from, {header_.label, header_.remaining, rest.first(size)}))
      return false;
    end_frame();
    input = rest.subspan(size);
  }
  copy_bytes(input, carried_.data());
  carried_size_ = input.size();
  return true;
}

bool frame_reader::accept_header() {
  const bool is_packet = header_.kind == frame_kind::packet;
  const std::uint64_t size = payload_size();
  const bool is_sensible =
      header_.kind >= frame_kind::packet && header_.kind <= frame_kind::farewell &&
      (is_packet ? size <= header_.remaining : header_.size == 0) &&
      (size <= largest_packet || (!is_packet && header_.label != reserved_tag)) &&
      (header_.received <= confirmed_ || turn_->sender.confirm(header_.received));
  if (!is_sensible) [[unlikely]]
    return lose(errc::malformed, "it sent a frame that makes no sense");
  if (header_.kind == frame_kind::farewell) [[unlikely]]
    return lose(errc::peer_lost, "it has gone");
  confirmed_ = std::max(confirmed_, header_.received);
  if (header_.kind != frame_kind::receipt)
    lookahead_ = size >= long_frame ? short_lookahead : room_size;
  return true;
}

bool frame_reader::begin(bytes start) {
  const std::uint64_t size = payload_size();
  const packet piece{header_.label, header_.remaining, start};
  landing_site* const site = turn_->sink.landings();
  awaited_ = size - start.size();
  if (size != header_.remaining || size > largest_packet) {
    way_ = site != nullptr ? way::landed : way::relayed;
    return turn_->sink.deliver(turn_->from, piece);
  }
  if (site != nullptr && site->offer(turn_->from, piece)) {
    way_ = way::landed;
    return true;
  }
  way_ = way::gathered;
  try {
    gathered_ = turn_->pool.take(size);
  } catch (const std::bad_alloc&) {
    return lose(errc::unavailable, "there is no memory for its message");
  }
  copy_bytes(start, gathered_.data());
  return true;
}

bool frame_reader::lose(errc code, std::string_view why) {
  turn_->sink.lose(turn_->from, code, why);
  return false;
}

std::uint64_t frame_reader::payload_size() const noexcept {
  return header_.kind == frame_kind::loan ? header_.remaining : header_.size;
}

void frame_reader::end_frame() noexcept {
  position_ += sizeof header_ + payload_size();
  if (header_.kind != frame_kind::receipt) data_end_ = position_;
  if (header_.kind == frame_kind::loan) loan_end_ = position_;
}

}  // namespace odeon::fabric::mesh
