#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/copy.hpp"
#include "odeon/fabric/buffer.hpp"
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
    if (count_ == ring_.size()) grow();
    return payload.empty() ? buffer{} : pool.take(payload.size());
  }

  /// Only while it is not rewound.
  void keep(frame_kind kind, const packet& piece, buffer&& room) noexcept {
    copy_bytes(piece.payload, room.data());
    at(count_) = {kind, piece.label, piece.remaining, std::move(room)};
    next_ = ++count_;
    position_ = end_ += load_of(piece.payload);
  }

  /// Frees the whole frames before the peer's `received`, unless that is stale or was never sent.
  /// Returns whether there were any.
  bool confirm(std::uint32_t received) noexcept {
    if (received - confirmed_ > unconfirmed()) return false;
    const std::size_t before = count_;
    while (count_ != 0 && load_of(at(0).payload.view()) <= received - confirmed_) {
      if (next_ == 0) advance();
      confirmed_ += load_of(at(0).payload.view());
      at(0).payload = {};
      ++oldest_;
      --next_;
      --count_;
    }
    return count_ != before;
  }

  /// Goes back to the oldest frame.
  void rewind() noexcept {
    next_ = 0;
    position_ = confirmed_;
  }
  /// Only while it is rewound.
  [[nodiscard]] const entry& next() noexcept { return at(next_); }
  void advance() noexcept { position_ += load_of(at(next_++).payload.view()); }

  /// Frees all its memory, and takes what that held for confirmed.
  void clear() noexcept {
    ring_ = std::vector<entry>{};
    oldest_ = count_ = next_ = 0;
    confirmed_ = position_ = end_;
  }

 private:
  static constexpr std::size_t smallest_ring = 8;

  entry& at(std::size_t index) noexcept { return ring_[(oldest_ + index) & (ring_.size() - 1)]; }

  void grow() {
    std::vector<entry> larger(std::max(2 * ring_.size(), smallest_ring));
    for (std::size_t i = 0; i < count_; ++i) larger[i] = std::move(at(i));
    ring_ = std::move(larger);
    oldest_ = 0;
  }

  /// Its size is a power of two.
  std::vector<entry> ring_;
  std::size_t oldest_ = 0;
  std::size_t count_ = 0;
  /// Counts from the oldest.
  std::size_t next_ = 0;
  std::uint32_t confirmed_ = 0;
  std::uint32_t position_ = 0;
  std::uint32_t end_ = 0;
};

}  // namespace odeon::fabric::ofi
