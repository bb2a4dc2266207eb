#pragma once

#include <atomic>
#include <cstdint>

#include "odeon/fabric/detail/base/spin_lock.hpp"

namespace odeon::detail {

/// A spin lock that one thread takes with plain loads and stores, once it has had it to itself for
/// a while. Another thread pays a system call to end that favour, and the lock is then an ordinary
/// one until the first has earned it again. So it is no fence, and orders only what it guards.
class biased_lock {
 public:
  [[gnu::always_inline]] bool try_lock() noexcept {
    return !locked() && (try_by_favour() || try_in_common());
  }

  /// Only for a lock that the same thread unlocks.
  [[gnu::always_inline]] void lock() noexcept {
    if (!try_by_favour()) [[unlikely]]
      lock_in_common();
  }

  [[nodiscard]] bool locked() const noexcept { return inside_.load() || common_.locked(); }

  /// Any thread.
  void unlock() noexcept {
    if (!by_favour_) [[unlikely]]
      return common_.unlock();
    // Partners: the acquires of `inside_`, here and in `admit`.
    inside_.store(false, std::memory_order_release);
  }

  /// How often in a row one thread must take it. What that many times save pays for the system
  /// call.
  static constexpr std::uint16_t streak_for_favour = 4096;

 private:
  static const void* this_thread() noexcept { return __builtin_thread_pointer(); }

  [[gnu::always_inline]] bool try_by_favour() noexcept {
    const void* const self = this_thread();
    if (favourite_.load(std::memory_order_relaxed) != self) [[unlikely]]
      return false;
    inside_.store(true, std::memory_order_relaxed);
    // Partner: the barrier in `admit`, which the kernel runs on this thread too. Either we see that
    // the favour has ended, or that thread sees us inside.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (favourite_.load(std::memory_order_acquire) == self) [[likely]] {
      by_favour_ = true;
      return true;
    }
    inside_.store(false, std::memory_order_release);
    return false;
  }

  bool try_in_common() noexcept;
  void lock_in_common() noexcept;
  /// Under `common_`. False while the favourite is inside.
  bool admit() noexcept;

  /// Null, or `chosen_`.
  std::atomic<const void*> favourite_{nullptr};
  std::atomic<bool> inside_{false};
  spin_lock common_;
  /// The holder's.
  bool by_favour_ = false;

  // Under `common_`.
  std::uint16_t streak_ = 0;
  const void* last_ = nullptr;
  /// The only thread that is ever favoured. One that has lost the favour may still write `inside_`.
  const void* chosen_ = nullptr;
};

}  // namespace odeon::detail
