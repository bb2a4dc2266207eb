#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "odeon/fabric/clock.hpp"

namespace odeon::qos {

/// Amortises a system call to a few nanoseconds a small record, and stays in the first-level cache.
inline constexpr std::size_t full_batch_size = std::size_t{16} << 10;

/// The longest that a batch waits for more records while its owner is busy.
inline constexpr duration max_batch_age = std::chrono::microseconds{20};

/// The same inside one turn that keeps adding records. A frame by TCP costs its sender up to 10 µs.
inline constexpr duration max_filling_age = 5 * max_batch_age;

/// Tells a message on a quiet link, which leaves at once, from one in a burst. Any thread may call
/// it: a race only changes whether one record is batched.
class burst_detector {
 public:
  void heard() noexcept { heard_.store(true, std::memory_order_relaxed); }

  void sent(time_point now) noexcept {
    heard_.store(false, std::memory_order_relaxed);
    last_sent_.store(now, std::memory_order_relaxed);
  }

  /// As the other, but a link that only ever answers does not read the clock. If it then sends
  /// twice, the second message counts as quiet too.
  void sent(const clock& time) noexcept {
    constexpr std::uint8_t answers_in_a_row = 8;
    const std::uint8_t streak =
        heard_.load(std::memory_order_relaxed) ? answer_streak_.load(std::memory_order_relaxed) : 0;
    if (streak == answers_in_a_row) return sent(time_point{});
    answer_streak_.store(heard_.load(std::memory_order_relaxed) ? streak + 1 : 0,
                         std::memory_order_relaxed);
    sent(time.now());
  }

  /// Whether the peer has spoken last.
  [[nodiscard]] bool has_heard() const noexcept { return heard_.load(std::memory_order_relaxed); }

  /// An answer to what the peer just said is quiet without a look at the clock.
  [[nodiscard]] bool quiet(const clock& time) const noexcept {
    return heard_.load(std::memory_order_relaxed) ||
           time.now() - last_sent_.load(std::memory_order_relaxed) >= burst_gap;
  }

 private:
  /// About the cost of sending one frame by TCP: closer messages would queue behind each other.
  static constexpr duration burst_gap = std::chrono::microseconds{5};

  std::atomic<bool> heard_{true};
  std::atomic<std::uint8_t> answer_streak_{0};
  std::atomic<time_point> last_sent_{};
};

/// Decides when a frame that gathers records must leave.
class batch {
 public:
  [[nodiscard]] bool empty() const noexcept { return records_ == 0; }

  /// Counts a record that has made the frame `frame_size` long. True if the frame must leave now.
  [[nodiscard]] bool add(std::size_t frame_size, const burst_detector& link,
                         const clock& time) noexcept {
    if (frame_size >= full_batch_size) return true;
    if (records_++ == 0) {
      if (link.quiet(time)) return true;
      opened_ = time.now();
      return false;
    }
    if (!is_long()) return old(time.now());
    // The clock costs more than a record, so a long burst only samples it.
    return records_ % 32 == 0 && is_overdue(time.now());
  }

  /// Whether it has so many records that the next need not each look at the clock.
  [[nodiscard]] bool is_long() const noexcept { return records_ > 4; }
  /// For one that `is_long`, inside the turn that fills it.
  [[nodiscard]] bool is_overdue(time_point now) const noexcept {
    return now - opened_ >= max_filling_age;
  }

  [[nodiscard]] bool old(time_point now) const noexcept { return now - opened_ >= max_batch_age; }

  void clear() noexcept { records_ = 0; }

 private:
  std::uint32_t records_ = 0;
  time_point opened_{};
};

}  // namespace odeon::qos
