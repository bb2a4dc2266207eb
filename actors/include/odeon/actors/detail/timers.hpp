#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>

#include "odeon/fabric/clock.hpp"
#include "odeon/personas/detail/context.hpp"
#include "odeon/personas/detail/progress_engine.hpp"

namespace odeon::detail {

enum class timer_use : std::uint8_t {
  program,  ///< Could end a wait, so there is no deadlock while it is pending.
  upkeep,   ///< The runtime's own.
};

/// Callbacks by due time, which the poller fires. Any thread may call it.
class timers {
 public:
  using id = alarm_id;

  /// `on_earlier` is called when the next due time moves closer.
  explicit timers(callback on_earlier) : on_earlier_{std::move(on_earlier)} {}

  id add(time_point due, timer_use use, callback work);
  void cancel(id timer);

  /// Runs what is due, in order. Returns whether anything was.
  bool fire(time_point now) { return next_due() <= now && fire_due(now); }

  /// `time_point::max()` if there is none.
  [[nodiscard]] time_point next_due() const noexcept { return next_due_.load(); }
  [[nodiscard]] std::size_t pending_for_program() const noexcept { return for_program_.load(); }

  /// Destroys every callback without running it, and each one added later.
  void close();

 private:
  struct entry {
    callback work;
    timer_use use;
  };
  using schedule = recycling_map<id, entry>;

  bool fire_due(time_point now);
  schedule::node_type extract(schedule::iterator timer);

  callback on_earlier_;
  /// No callback is run or destroyed under it: either may end an actor, which cancels its timers.
  std::mutex lock_;
  schedule schedule_;
  std::uint64_t added_ = 0;
  bool closed_ = false;
  std::atomic<time_point> next_due_{time_point::max()};
  std::atomic<std::size_t> for_program_{0};
};

}  // namespace odeon::detail
