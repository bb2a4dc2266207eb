#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>

#include "odeon/fabric/clock.hpp"
#include "odeon/personas/detail/execution/context.hpp"
#include "odeon/personas/detail/execution/progress_engine.hpp"

namespace odeon::detail {

/// While any timer but the runtime's own is pending, there is no deadlock.
enum class timer_use : std::uint8_t {
  upkeep,   ///< The runtime's own.
  program,  ///< A deadline or a timeout, which does no work of its own.
  sleep,    ///< A task waits for it, and so does the end of the job.
  delayed,  ///< It brings a message. The end of the job waits for it, up to the horizon.
  stream,   ///< The next tick of a CAF stream that has work. `quiesce` waits for it too.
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

  /// How many of that use are pending or running. Those that are held back do not count.
  [[nodiscard]] std::size_t count(timer_use use) const noexcept {
    return counts_[static_cast<std::size_t>(use)].load();
  }

  /// Holds back the `delayed` timers that are due from that time on, until it is moved again.
  void set_horizon(time_point horizon);

  /// Moves it for the timers that are added from now on. Those that are held back stay so.
  void extend_horizon(time_point horizon);

  /// Destroys every callback without running it, and each one added later.
  void close();

 private:
  struct entry {
    callback work;
    timer_use use;
  };
  using schedule = recycling_map<id, entry>;

  bool fire_due(time_point now);
  /// These need the lock.
  schedule::node_type extract(schedule::iterator timer);
  std::atomic<std::size_t>& count_of(timer_use use) noexcept {
    return counts_[static_cast<std::size_t>(use)];
  }
  void note_next_due() noexcept;

  callback on_earlier_;
  /// No callback is run or destroyed under it: either may end an actor, which cancels its timers.
  std::mutex lock_;
  schedule schedule_;
  schedule held_back_;
  time_point horizon_ = time_point::max();
  std::uint64_t added_ = 0;
  bool closed_ = false;
  std::atomic<time_point> next_due_{time_point::max()};
  std::atomic<std::size_t> for_program_{0};
  std::array<std::atomic<std::size_t>, 5> counts_{};
};

}  // namespace odeon::detail
