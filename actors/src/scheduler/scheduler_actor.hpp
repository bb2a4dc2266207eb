#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

#include "caf/parked_actor.hpp"
#include "odeon/actors/statistics.hpp"

namespace odeon::detail {

class scheduler;

/// The scheduler's CAF actor, through which all but the fast path reaches the poller. Whoever holds
/// the scheduler gives it a turn when it has mail, and polls otherwise. It runs none of the
/// program's callbacks, so every level of progress serves it. Any thread may call it, except where
/// marked.
class scheduler_actor {
 public:
  /// What the parts above do for its messages.
  struct handlers {
    /// For `caf::flush_atom`: sends all that waits for a batch or a timer.
    std::function<void()> drain;
    /// For `caf::get_atom`.
    std::function<statistics()> inspect;
  };

  explicit scheduler_actor(scheduler& owner);
  scheduler_actor(const scheduler_actor&) = delete;
  scheduler_actor& operator=(const scheduler_actor&) = delete;
  ~scheduler_actor() { close(); }

  /// Gives it its behavior, before any thread polls.
  void start(handlers above);

  /// Has the poller cut off a rank that is dead.
  void lose(int rank, const error& cause) const;
  /// Has the poller run `work`, after all that the calling thread has sent it before.
  void run(callback work) const;
  /// Has the poller stop the workers.
  void shut_down() const;

  [[nodiscard]] bool has_mail() const noexcept { return woken_.load() != served_.load(); }
  /// The poller only.
  void serve();
  /// Once nobody polls: drops its mail, now and later.
  void close() const { actor_.end(); }

 private:
  void send(auto&& message) const;

  scheduler& owner_;
  /// How often it has become runnable, and how often it has come to rest.
  std::atomic<std::uint64_t> woken_{0};
  std::atomic<std::uint64_t> served_{0};
  bool is_in_turn_ = false;
  parked_actor actor_;
};

}  // namespace odeon::detail
