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

}  // namespace odeon::fabric
