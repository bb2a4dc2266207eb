#pragma once

#include <cstdint>

namespace odeon::detail {

/// What SplitMix64 adds to its state for each number.
inline constexpr std::uint64_t split_mix_step = 0x9e37'79b9'7f4a'7c15;

/// SplitMix64: the same numbers with every standard library, and no repeat within 2^64 draws.
constexpr std::uint64_t split_mix(std::uint64_t& state) noexcept {
  std::uint64_t bits = state += split_mix_step;
  bits = (bits ^ bits >> 30) * 0xbf58'476d'1ce4'e5b9;
  bits = (bits ^ bits >> 27) * 0x94d0'49bb'1331'11eb;
  return bits ^ bits >> 31;
}

}  // namespace odeon::detail
