#pragma once

#include <atomic>
#include <cstddef>
#include <utility>

namespace odeon::fabric {

/// Counts the peers for which a transport still has something to do.
class flush_count {
 public:
  /// Any thread.
  [[nodiscard]] bool is_flushed() const noexcept { return unflushed_.load() == 0; }

  /// `counts_as_flushed` is one peer's own flag, which starts as true.
  void update(bool& counts_as_flushed, bool is_now) noexcept {
    if (std::exchange(counts_as_flushed, is_now) != is_now) is_now ? --unflushed_ : ++unflushed_;
  }

 private:
  std::atomic<std::size_t> unflushed_{0};
};

}  // namespace odeon::fabric
