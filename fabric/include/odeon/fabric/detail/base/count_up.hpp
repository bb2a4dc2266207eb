#pragma once

#include <atomic>
#include <cstdint>

namespace odeon::detail {

/// Adds to a count that has one writer at a time.
inline void count_up(std::atomic<std::uint64_t>& count, std::uint64_t by = 1) noexcept {
  count.store(count.load(std::memory_order_relaxed) + by, std::memory_order_release);
}

}  // namespace odeon::detail
