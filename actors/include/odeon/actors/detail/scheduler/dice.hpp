#pragma once

#include <cstdint>
#include <initializer_list>

namespace odeon::detail {

/// A simulation's random numbers: SplitMix64, which is the same with every standard library. Dice
/// are made from what they decide about, so that a change elsewhere in a run leaves them alone.
class dice {
 public:
  dice(std::initializer_list<std::uint64_t> subject) noexcept {
    for (const std::uint64_t each : subject) state_ = roll() ^ each;
  }

  std::uint64_t roll() noexcept {
    std::uint64_t bits = state_ += 0x9e37'79b9'7f4a'7c15;
    bits = (bits ^ bits >> 30) * 0xbf58'476d'1ce4'e5b9;
    bits = (bits ^ bits >> 27) * 0x94d0'49bb'1331'11eb;
    return bits ^ bits >> 31;
  }

  /// `limit` is not 0.
  std::uint64_t below(std::uint64_t limit) noexcept { return roll() % limit; }
  bool happens(double chance) noexcept {
    return static_cast<double>(roll() >> 11) * 0x1p-53 < chance;
  }

 private:
  std::uint64_t state_ = 0;
};

}  // namespace odeon::detail
