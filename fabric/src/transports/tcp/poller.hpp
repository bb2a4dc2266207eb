#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>

#include "odeon/fabric/clock.hpp"
#include "transports/look_timer.hpp"
#include "transports/tcp/hot_set.hpp"

namespace odeon::fabric::tcp {

/// Decides which system calls a poll makes: none while all sockets are quiet, a read of each while
/// one or two speak, and otherwise a look at the epoll set. A `Source` owns one socket, and has
/// `is_open()`. It belongs to the driver.
template <class Source>
class poller {
 public:
  /// `serve(Source&)` reads one socket, `look()` serves those that epoll reports, and
  /// `run_timers()` does what is due. Each returns whether anything moved. `has_written` says that
  /// an answer may come soon.
  template <class Serve, class Look, class Timers>
  bool poll(std::atomic<bool>& has_written, Serve serve, Look look, Timers run_timers) {
    const bool is_timed = timer_.count();
    // Partner: whoever writes to a socket.
    if (!is_timed && warm_polls_ == 0 && !has_written.load(std::memory_order_relaxed)) return false;
    return poll_sockets(is_timed && timer_.is_due(), has_written, serve, look, run_timers);
  }

  /// For `look`, after it has served a source. Returns `moved`.
  bool note(Source& source, bool moved) noexcept {
    if (!source.is_open()) {
      hot_.remove(source);
    } else if (moved) {
      hot_.note(source);
    }
    return moved;
  }
  void forget(const Source& source) noexcept { hot_.remove(source); }

  /// Makes the polls of the next millisecond or so ask the kernel.
  void warm_up() noexcept { warm_polls_ = hot_set<Source>::warm_polls; }
  /// Makes the next poll look and run the timers.
  void expire() noexcept { timer_.expire(); }

  /// Keeps the next sleep short if somebody waits for the kernel to send what it holds, which
  /// nothing signals. Returns `is_flushed`. Any thread.
  bool note_flushed(bool is_flushed) const noexcept {
    if (!is_flushed) is_flush_awaited_ = true;
    return is_flushed;
  }

  /// As `transport::arm`, if the timers are next due then.
  [[nodiscard]] duration arm(time_point due) noexcept {
    const duration safe = is_flush_awaited_.exchange(false) ? flush_pause : duration::max();
    if (due == time_point::max()) return safe;
    const time_point now = real_clock{}.now();
    if (due > now) return std::min(due - now, safe);
    timer_.expire();
    return duration::zero();
  }

  void disarm(bool signalled) noexcept {
    if (signalled) {
      is_signalled_ = true;
      warm_polls_ = std::max(warm_polls_, 1U);
    } else {
      timer_.expire();
    }
  }

 private:
  /// While the hot sockets are read directly, the others wait for at most this many polls.
  static constexpr std::uint32_t polls_between_looks = 16;
  static constexpr duration flush_pause = std::chrono::milliseconds{1};

  /// Out of line, so that an idle poll saves no registers.
  template <class Serve, class Look, class Timers>
  [[gnu::noinline]] bool poll_sockets(bool is_due, std::atomic<bool>& has_written, Serve serve,
                                      Look look, Timers run_timers) {
    if (has_written.load(std::memory_order_relaxed)) {
      // A write that this hides has only just been seen.
      has_written.store(false, std::memory_order_relaxed);
      warm_up();
    }
    if (warm_polls_ == 0 && !is_due) return false;
    if (warm_polls_ != 0) --warm_polls_;
    hot_.age();

    bool moved = false;
    bool must_look = is_due || !hot_.is_enough() || ++polls_since_look_ >= polls_between_looks;
    if (!must_look) {
      for (const auto& each : hot_.members())
        if (Source* const source = each.source) moved |= note(*source, serve(*source));
      must_look = is_signalled_ && !moved;
    }
    if (must_look) {
      is_signalled_ = false;
      polls_since_look_ = 0;
      moved |= look();
    }
    if (is_due) moved |= run_timers();
    if (moved) warm_up();
    return moved;
  }

  shm::look_timer timer_;
  /// Until it runs out, every poll asks the kernel.
  std::uint32_t warm_polls_ = 0;
  hot_set<Source> hot_;
  std::uint32_t polls_since_look_ = 0;
  /// The last sleep ended for a socket, and epoll has not been asked since.
  bool is_signalled_ = false;
  mutable std::atomic<bool> is_flush_awaited_{false};
};

}  // namespace odeon::fabric::tcp
