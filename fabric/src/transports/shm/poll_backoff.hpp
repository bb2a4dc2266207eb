#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>

#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/detail/base/processor.hpp"

namespace odeon::fabric::shm {

/// Holds a reader's first look after a packet back until the next packet is likely to be there.
///
/// A look that comes too early takes the cell's cache line from the writer, who must fetch it back
/// before the reader can fetch it again. If the writer keeps the line, a message crosses between
/// the cores once instead of twice. That pays between cores that share no cache, and only in a
/// steady exchange. So the reader now and then times a window of packets the other way, and keeps
/// the faster one. It belongs to the driver.
class poll_backoff {
 public:
  static constexpr std::uint32_t packets_in_a_window = 256;
  /// Above this the saving is lost in the wait.
  static constexpr duration slowest_window = packets_in_a_window * std::chrono::microseconds{3};

  [[nodiscard]] bool is_on() const noexcept { return is_on_; }

  /// Counts packets that were read. If it returns true, the caller must call `end_window`.
  [[nodiscard]] bool count(std::uint32_t packets) noexcept {
    packets_left_ -= std::min(packets, packets_left_);
    return packets_left_ == 0;
  }

  void end_window(time_point now) noexcept {
    const duration taken = now - std::exchange(window_start_, now);
    packets_left_ = packets_in_a_window;
    if (std::exchange(is_trial_, false)) {
      const auto [with, without] = is_on_ ? std::pair{taken, usual_} : std::pair{usual_, taken};
      const bool pays = with < without - without / 16;
      interval_ = pays == is_on_ ? shortest_interval : std::min(2 * interval_, longest_interval);
      windows_left_ = interval_;
      is_on_ = pays;
    } else if (taken > slowest_window) {
      is_on_ = false;
    } else if (--windows_left_ == 0) {
      usual_ = taken;
      is_trial_ = true;
      is_on_ = !is_on_;
    }
  }

  void pause() const noexcept {
    for (std::uint32_t left = delay_ / steps_in_a_pause; left > 0; --left)
      odeon::detail::cpu_relax();
  }

  /// A hit shortens the delay by a share of itself. Two readers that wait for each other would
  /// otherwise lengthen their delays together.
  void note_first_look(bool has_packet) noexcept {
    delay_ = has_packet ? delay_ - delay_ / 512
                        : std::min(delay_ + steps_in_a_pause / 16, most_pauses * steps_in_a_pause);
  }

 private:
  static constexpr std::uint32_t steps_in_a_pause = 4096;
  /// Under 2 µs on any x86 core.
  static constexpr std::uint32_t most_pauses = 40;
  /// In windows between two trials.
  static constexpr std::uint32_t shortest_interval = 2;
  static constexpr std::uint32_t longest_interval = 64;

  bool is_on_ = false;
  bool is_trial_ = false;
  std::uint32_t delay_ = 0;
  std::uint32_t packets_left_ = packets_in_a_window;
  std::uint32_t interval_ = shortest_interval;
  std::uint32_t windows_left_ = shortest_interval;
  time_point window_start_{};
  /// The time of the window before a trial.
  duration usual_{};
};

}  // namespace odeon::fabric::shm
