#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "odeon/fabric/detail/base/callback.hpp"
#include "odeon/fabric/detail/base/spin_lock.hpp"

namespace odeon::detail {

/// Carries callbacks from any thread to one consumer, in order. It is a ring with no lock or
/// allocation, and spills into a locked queue while the ring is full.
class callback_lane {
 public:
  callback_lane() noexcept = default;
  callback_lane(const callback_lane&) = delete;
  callback_lane& operator=(const callback_lane&) = delete;
  ~callback_lane();

  /// Any thread. Sequentially consistent with `empty`: a consumer that says it will sleep and then
  /// finds the lane empty is seen to be asleep by the next pusher.
  void push(callback&& work);

  /// `push` in two steps, unless the ring is full. Once it has a place the lane is not `empty`, but
  /// the consumer cannot run the callback, nor pass it, before `fill`.
  [[nodiscard]] bool try_claim(std::uint64_t& position) noexcept;
  void fill(std::uint64_t position, callback&& work) noexcept;

  /// Any thread, before it pushes a callback that must run.
  void mark_next() noexcept { marked_.store(pushed() + 1, std::memory_order_relaxed); }
  /// Whether such a callback is still in the lane.
  [[nodiscard]] bool has_marked() const noexcept { return popped_.load() < marked_.load(); }

  /// The oldest callback, or none.
  [[nodiscard]] callback pop();

  /// A hint for the consumer, which leaves the producers' cache line alone.
  [[nodiscard]] bool is_ready() const noexcept {
    return next_taken_ != taken_.size() ||
           slots_[head_ % slot_count].stamp.load(std::memory_order_relaxed) == head_ + 1 ||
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

  /// The consumer only reads it, so its line crosses between the cores once each way.
  struct alignas(64) slot {
    slot() noexcept {}
    slot(const slot&) = delete;
    slot& operator=(const slot&) = delete;
    ~slot() {}

    /// `p + 1` once it holds the callback at position `p`.
    std::atomic<std::uint64_t> stamp{0};
    union {
      callback work;
    };
  };

  void read_ahead() noexcept;
  bool take_spilled();

  std::array<slot, slot_count> slots_;

  // The producers'.
  alignas(64) std::atomic<std::uint64_t> tail_{0};
  /// Positions below it are known to be free.
  std::atomic<std::uint64_t> limit_{slot_count};
  std::atomic<std::uint64_t> marked_{0};

  // The consumer's.
  alignas(64) std::uint64_t head_ = 0;
  /// Slots below it are known to be claimed.
  std::uint64_t seen_tail_ = 0;
  std::atomic<std::uint64_t> freed_{0};
  std::atomic<std::uint64_t> popped_{0};
  /// What had spilled when it last looked, which comes before the ring.
  std::vector<callback> taken_;
  std::size_t next_taken_ = 0;

  alignas(64) std::atomic<bool> spilling_{false};
  alignas(64) std::atomic<std::uint64_t> spilled_{0};
  spin_lock spill_lock_;
  std::vector<callback> spill_;
};

}  // namespace odeon::detail
