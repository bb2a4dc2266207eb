#pragma once

#include <cstdint>
#include <utility>

#include "base/copy.hpp"
#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/detail/base/numbered_queue.hpp"
#include "transports/ofi/frame.hpp"

namespace odeon::fabric::ofi {

/// The frames of one stream that have left and are not confirmed, and how far sending them again
/// has come.
class send_log {
 public:
  struct entry {
    [[nodiscard]] packet piece() const noexcept { return {label, remaining, payload.view()}; }

    frame_kind kind = frame_kind::data;
    tag label = 0;
    std::uint64_t remaining = 0;
    buffer payload;
  };

  [[nodiscard]] std::uint32_t confirmed() const noexcept { return confirmed_; }
  [[nodiscard]] std::uint32_t unconfirmed() const noexcept { return end_ - confirmed_; }
  /// Of the next frame to leave, be it old or new.
  [[nodiscard]] std::uint32_t position() const noexcept { return position_; }
  [[nodiscard]] bool is_rewound() const noexcept { return position_ != end_; }

  /// Gets what `keep` needs, since nothing may fail once a frame has left. Throws `std::bad_alloc`.
  [[nodiscard]] buffer make_room(buffer_pool& pool, bytes payload) {
    frames_.make_room();
    return payload.empty() ? buffer{} : pool.take(payload.size());
  }

  /// Only while it is not rewound.
  void keep(frame_kind kind, const packet& piece, buffer&& room) noexcept {
    copy_bytes(piece.payload, room.data());
    frames_.push({kind, piece.label, piece.remaining, std::move(room)});
    next_ = frames_.next();
    position_ = end_ += load_of(piece.payload);
  }

  /// Frees the whole frames before the peer's `received`, unless that is stale or was never sent.
  /// Returns whether there were any.
  bool confirm(std::uint32_t received) noexcept {
    if (received - confirmed_ > unconfirmed()) return false;
    const std::uint64_t before = frames_.first();
    while (!frames_.empty() && load_of(frames_.front().payload.view()) <= received - confirmed_) {
      if (next_ == frames_.first()) advance();
      confirmed_ += load_of(frames_.front().payload.view());
      frames_.front().payload = {};
      frames_.pop();
    }
    return frames_.first() != before;
  }

  /// Goes back to the oldest frame.
  void rewind() noexcept {
    next_ = frames_.first();
    position_ = confirmed_;
  }
  /// Only while it is rewound.
  [[nodiscard]] const entry& next() noexcept { return frames_[next_]; }
  void advance() noexcept { position_ += load_of(frames_[next_++].payload.view()); }

  /// Frees all its memory, and takes what that held for confirmed.
  void clear() noexcept {
    frames_ = odeon::detail::numbered_queue<entry>{next_};
    confirmed_ = position_ = end_;
  }

 private:
  odeon::detail::numbered_queue<entry> frames_;
  /// The number of the next frame to leave.
  std::uint64_t next_ = 0;
  std::uint32_t confirmed_ = 0;
  std::uint32_t position_ = 0;
  std::uint32_t end_ = 0;
};

}  // namespace odeon::fabric::ofi
