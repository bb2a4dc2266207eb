#pragma once

#include <atomic>
#include <cstdint>
#include <deque>
#include <mutex>

#include "odeon/fabric/detail/base/spin_lock.hpp"

namespace odeon::detail {

/// Counts a rank's one-sided operations, which end in any order. Any thread may call it.
class transfer_count {
 public:
  using epoch = std::uint64_t;

  [[nodiscard]] epoch begin() {
    const std::lock_guard guard{lock_};
    ++under_way_.back();
    begun_.fetch_add(1);
    return first_ + under_way_.size() - 1;
  }

  /// Only once whatever the operation leads to has been set going.
  void end(epoch began_in) noexcept {
    const std::lock_guard guard{lock_};
    --under_way_[began_in - first_];
    ended_.fetch_add(1);
    for (; under_way_.size() > 1 && under_way_.front() == 0; ++first_) under_way_.pop_front();
  }

  /// Tells the operations that have begun so far from later ones.
  [[nodiscard]] epoch mark() {
    const std::lock_guard guard{lock_};
    if (under_way_.back() != 0) under_way_.push_back(0);
    return first_ + under_way_.size() - 1;
  }

  [[nodiscard]] bool all_ended_before(epoch marked) const noexcept {
    const std::lock_guard guard{lock_};
    return first_ >= marked;
  }

  [[nodiscard]] std::uint64_t begun() const noexcept { return begun_.load(); }
  [[nodiscard]] std::uint64_t ended() const noexcept { return ended_.load(); }

 private:
  mutable spin_lock lock_;
  epoch first_ = 0;
  /// By epoch, from `first_`.
  std::deque<std::uint64_t> under_way_{0};
  std::atomic<std::uint64_t> begun_{0};
  std::atomic<std::uint64_t> ended_{0};
};

}  // namespace odeon::detail
