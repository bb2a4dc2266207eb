#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "protocols/ack/protocol.hpp"

namespace odeon::qos::detail {

/// How many segments may be in flight. It doubles each round trip until the first loss, and then
/// grows by one.
class congestion_window {
 public:
  [[nodiscard]] std::size_t size() const noexcept { return size_; }

  /// For segments that were acknowledged while the window was what held the sender back.
  void grow(std::size_t acknowledged) noexcept {
    if (size_ < threshold_) {
      size_ = std::min(size_ + acknowledged, threshold_);
      return;
    }
    growth_ += acknowledged;
    if (growth_ < size_) return;
    growth_ -= size_;
    size_ = std::min(size_ + 1, most_segments);
  }

  /// Counts once for all that was in flight together. Returns whether this was a new round.
  bool shrink(std::uint64_t lost_serial, std::uint64_t next_serial) noexcept {
    if (lost_serial < round_start_) return false;
    round_start_ = next_serial;
    threshold_ = std::max(size_ * 7 / 10, floor);
    size_ = std::min(size_, threshold_);
    growth_ = 0;
    return true;
  }

  /// For a path that has carried nothing through several timeouts.
  void collapse() noexcept { size_ = collapsed; }

 private:
  /// Random loss is no congestion. This many keep a local network busy, and reveal their own gaps.
  static constexpr std::size_t floor = 16;
  static constexpr std::size_t collapsed = 4;

  std::size_t size_ = 2 * floor;
  std::size_t threshold_ = most_segments;
  std::size_t growth_ = 0;
  std::uint64_t round_start_ = 0;
};

}  // namespace odeon::qos::detail
