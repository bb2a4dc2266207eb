#pragma once

#include <sys/random.h>

#include <cstdint>

#include "base/system.hpp"
#include "odeon/fabric/result.hpp"

namespace odeon::fabric {

/// Cannot be guessed, and is never 0.
inline result<std::uint64_t> random_word() {
  std::uint64_t word = 0;
  while (word == 0)
    if (::getrandom(&word, sizeof word, 0) < 0 && errno != EINTR)
      return system_failure("getrandom");
  return word;
}

/// SplitMix64: the same numbers with every standard library, and no repeat within 2^64 draws.
inline std::uint64_t draw(std::uint64_t& stream) noexcept {
  std::uint64_t bits = stream += 0x9e3779b97f4a7c15;
  bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
  return bits ^ (bits >> 31);
}

}  // namespace odeon::fabric
