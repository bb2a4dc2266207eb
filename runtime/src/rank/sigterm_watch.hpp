#pragma once

#include <csignal>
#include <functional>
#include <future>
#include <thread>

#include "odeon/fabric/clock.hpp"

namespace odeon::detail {

/// Turns SIGTERM, or its launcher's word, into the stop of a service. A process has one at a time.
/// Only one thread at a time calls it.
class sigterm_watch {
 public:
  /// Both run on a thread of the watch's own.
  struct duties {
    std::function<void()> stop;
    /// The process has not begun to leave within `limit` of `stop`.
    std::function<void()> give_up;
    duration limit;
  };

  explicit sigterm_watch(duties given);
  sigterm_watch(const sigterm_watch&) = delete;
  sigterm_watch& operator=(const sigterm_watch&) = delete;
  /// Gives SIGTERM its old action back, unless the service has drained and that action would kill.
  /// A launcher signals ranks one by one, so the last may get its signal after the drain.
  ~sigterm_watch();

  /// Once. `word` is a descriptor that becomes readable when the launcher wants the stop, or -1.
  /// Gives the id of the thread.
  int start(int word);
  void note_drain() noexcept { has_drained_ = true; }
  /// The process is leaving, so there is nothing more to stop. It waits for the thread.
  void finish() noexcept;

 private:
  void watch(int word);

  duties duties_;
  struct sigaction old_action_{};
  bool has_drained_ = false;
  std::promise<void> finishing_;
  std::future<void> finished_ = finishing_.get_future();
  std::jthread thread_;
};

}  // namespace odeon::detail
