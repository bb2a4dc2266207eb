#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <utility>

#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/detail/base/processor.hpp"

namespace odeon::fabric::shm {

/// Keeps a reader from looking for the next packet before that is likely to be there.
///
/// A look that comes too early takes the cell's cache line from the writer, who must fetch it back
/// before the reader can fetch it again. If the writer keeps the line, a message crosses between
/// the cores once instead of twice. That pays between cores that share no cache, and only in a
/// steady exchange. A reader that has work between two packets need only not look ahead, and one
/// that has none must also pause. So the reader now and then times a window of packets in another
/// way, and keeps the fastest. It belongs to the driver.
class poll_backoff {
 public:
  static constexpr std::uint32_t packets_in_a_window = 256;
  /// Above this the saving is lost in the wait.
  static constexpr duration slowest_window = packets_in_a_window * std::chrono::microseconds{3};

  /// Whether the reader takes one packet at a time, and the writer should keep its next line.
  [[nodiscard]] bool is_on() const noexcept { return way_ != way::looks_ahead; }
  [[nodiscard]] bool pauses() const noexcept { return way_ == way::pauses; }

  /// Counts packets that were read. If it returns true, the caller must call `end_window`.
  [[nodiscard]] bool count(std::uint32_t packets) noexcept {
    packets_left_ -= std::min(packets, packets_left_);
    return packets_left_ == 0;
  }

  void end_window(time_point now) noexcept {
    const duration taken = now - std::exchange(window_start_, now);
    packets_left_ = packets_in_a_window;
    if (way_ != kept_) {
      end_trial(taken);
    } else if (taken > slowest_window) {
      way_ = kept_ = way::looks_ahead;
    } else if (--windows_left_ == 0) {
      usual_ = taken;
      way_ = last_tried_ =
          (is_on() ? kept_ : last_tried_) == way::pauses ? way::looks_late : way::pauses;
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
  /// From the simplest, which wins a tie.
  enum class way : std::uint8_t { looks_ahead, looks_late, pauses };

  void end_trial(duration taken) noexcept {
    const auto is_clearly_below = [](duration one, duration other) {
      return one < other - other / 16;
    };
    const bool wins =
        way_ < kept_ ? !is_clearly_below(usual_, taken) : is_clearly_below(taken, usual_);
    if (!wins && is_on() && kept_ != way::looks_ahead) {
      way_ = way::looks_ahead;
      return;
    }
    windows_left_ = interval_ =
        wins ? shortest_interval : std::min(2 * interval_, longest_interval);
    way_ = kept_ = wins ? way_ : kept_;
  }

  static constexpr std::uint32_t steps_in_a_pause = 4096;
  /// Under 2 µs on any x86 core.
  static constexpr std::uint32_t most_pauses = 40;
  /// In windows between two trials.
  static constexpr std::uint32_t shortest_interval = 2;
  static constexpr std::uint32_t longest_interval = 64;

  /// These two differ during a trial.
  way way_ = way::looks_ahead;
  way kept_ = way::looks_ahead;
  way last_tried_ = way::looks_late;
  std::uint32_t delay_ = 0;
  std::uint32_t packets_left_ = packets_in_a_window;
  std::uint32_t interval_ = shortest_interval;
  std::uint32_t windows_left_ = shortest_interval;
  time_point window_start_{};
  /// The time of the window before a trial.
  duration usual_{};
};

}  // namespace odeon::fabric::shm
