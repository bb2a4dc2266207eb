#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <mutex>

#include "odeon/personas/detail/callback.hpp"

namespace odeon::detail {

/// Carries callbacks from any thread to one consumer, in order. It is a ring with no lock or
/// allocation, and spills into a locked queue while the ring is full.
class callback_lane {
 public:
  callback_lane() noexcept;

  /// Any thread. Sequentially consistent with `empty`: a consumer that says it will sleep and then
  /// finds the lane empty is seen to be asleep by the next pusher.
  void push(callback&& work);

  /// The oldest callback, or none.
  [[nodiscard]] callback pop();

  /// A hint for the consumer, which leaves the producers' cache line alone.
  [[nodiscard]] bool ready() const noexcept {
    return slots_[head_ % slot_count].turn.load(std::memory_order_relaxed) == head_ + 1 ||
           spilling_.load(std::memory_order_relaxed);
  }

  /// Any thread.
  [[nodiscard]] bool empty() const noexcept { return size() == 0; }
  [[nodiscard]] std::uint64_t size() const noexcept {
    // Read first, so that a push and its pop cannot slip in between.
    const std::uint64_t popped = popped_.load(std::memory_order_acquire);
    return pushed() - popped;
  }

  /// How many callbacks were ever pushed. Any thread.
  [[nodiscard]] std::uint64_t pushed() const noexcept { return tail_.load() + spilled_.load(); }

 private:
  static constexpr std::size_t slot_count = 256;

  /// At position `p`, `turn` is `p` while the slot is free and `p + 1` once it is filled.
  struct alignas(64) slot {
    std::atomic<std::uint64_t> turn;
    callback work;
  };

  bool try_ring(callback& work) noexcept;
  callback pop_spilled();

  std::array<slot, slot_count> slots_;
  alignas(64) std::atomic<std::uint64_t> tail_{0};
  alignas(64) std::uint64_t head_ = 0;
  std::atomic<std::uint64_t> popped_{0};
  alignas(64) std::atomic<bool> spilling_{false};
  std::atomic<std::uint64_t> spilled_{0};
  std::mutex spill_lock_;
  std::deque<callback> spill_;
};

}  // namespace odeon::detail
