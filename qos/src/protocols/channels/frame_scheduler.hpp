#pragma once

#include <span>
#include <vector>

#include "protocols/channels/channel.hpp"

namespace odeon::qos::detail {

/// Decides what goes into each frame: control messages, then acknowledgements, then data by
/// priority, with equals taking turns. An idle channel costs it nothing.
class frame_scheduler {
 public:
  explicit frame_scheduler(channel_commons& commons) noexcept : commons_{commons} {}

  /// For a channel that may no longer be idle.
  void wake(channel_end& woken) {
    if (!woken.is_listed) list(woken);
  }
  /// Must come before a channel that has ended is destroyed.
  void drop_idle() noexcept;
  [[nodiscard]] std::span<channel_end* const> active() const noexcept { return active_; }

  void set_stream_full(bool is_full) noexcept { is_stream_full_ = is_full; }
  written_frame write(std::span<std::byte> room, time_point now);
  [[nodiscard]] time_point due() const noexcept;

 private:
  void list(channel_end& woken);
  [[nodiscard]] bool may_write(const component_pair& source) const noexcept {
    return source.is_bare() || !is_stream_full_;
  }
  /// Null, if nothing is due.
  [[nodiscard]] const component_pair* most_urgent(time_point now) const noexcept;
  std::size_t fill(std::span<std::byte> room, bool is_bare, time_point now);

  channel_commons& commons_;
  /// By falling priority, and in the order of their turns.
  std::vector<channel_end*> active_;
  bool is_stream_full_ = false;
};

}  // namespace odeon::qos::detail
