#pragma once

#include <cstdint>
#include <vector>

#include "fuzz/script.hpp"

namespace odeon::fuzz {

/// What befalls the frames that one end writes in one step.
class frame_fate {
 public:
  /// The most frames that one step moves.
  static constexpr unsigned burst = 48;

  /// The step holds a mask of losses, an offset, and bytes to XOR into the first frame from there.
  explicit frame_fate(step& next)
      : losses_{next.take<std::uint8_t>()},
        offset_{next.take<std::uint8_t>()},
        damage_{next.rest()} {}
  frame_fate() = default;

  [[nodiscard]] bool damages() const noexcept { return !damage_.empty(); }
  [[nodiscard]] bool loses(unsigned number) const noexcept {
    return (losses_ >> number % 8 & 1) != 0;
  }

  /// A copy of exactly its size.
  blob apply(bytes frame) {
    blob copy(damages() ? std::max(frame.size(), offset_ + damage_.size()) : frame.size());
    std::ranges::copy(frame, copy.begin());
    for (std::size_t i = 0; i < damage_.size(); ++i) copy[offset_ + i] ^= damage_[i];
    damage_.clear();
    return copy;
  }

 private:
  std::uint8_t losses_ = 0;
  std::uint8_t offset_ = 0;
  blob damage_;
};

}  // namespace odeon::fuzz
