#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <list>
#include <mutex>
#include <optional>
#include <thread>

#include "caf/runnable.hpp"

namespace odeon::detail {

class scheduler;

/// The threads that run actors while every worker is blocked. Such an actor may block too, so
/// another thread starts whenever all are blocked. It belongs to the standby thread.
class stand_ins {
 public:
  explicit stand_ins(scheduler& pool) noexcept : pool_{pool} {}

  /// Polls, and gives one actor a turn unless another is at work. Returns whether anything happened
  /// or is happening.
  bool serve();
  /// How often the threads that have an actor have begun to wait. Empty unless each is blocked for
  /// good.
  [[nodiscard]] std::optional<std::uint64_t> blocked_mark() const;

 private:
  struct stand_in {
    /// Under the lock. Null while it is free.
    runnable* actor = nullptr;
    /// The kernel's number for its thread, once that has begun the turn. Otherwise 0.
    std::atomic<int> running_id{0};
    std::jthread thread;
  };

  void work(stand_in& self, const std::stop_token& stop);
  /// Under the lock.
  [[nodiscard]] bool is_any_at_work() const;
  runnable* take_actor();

  scheduler& pool_;
  std::size_t next_worker_ = 0;
  mutable std::mutex lock_;
  std::condition_variable_any bell_;
  std::list<stand_in> all_;
};

}  // namespace odeon::detail
