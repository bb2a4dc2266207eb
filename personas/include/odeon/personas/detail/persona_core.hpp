#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "odeon/fabric/detail/spin_lock.hpp"
#include "odeon/personas/detail/callback_lane.hpp"
#include "odeon/personas/detail/home.hpp"

namespace odeon::detail {

/// Messages that a persona has written and not yet sent. They move with it between threads.
class staging {
 public:
  virtual ~staging() = default;

  /// Sends every batch, or only the old ones. Returns whether any is left.
  virtual bool flush(bool all) = 0;
};

/// A persona's queues, and the lock that says who holds it. Only the holder may call it, except
/// where marked.
class persona_core final : public home {
 public:
  persona_core(progress_engine& engine, std::string name) : home{engine, std::move(name), true} {}

  void post(callback&& work) override;

  /// Any thread.
  [[nodiscard]] bool try_lock() noexcept { return lock_.try_lock(); }
  void unlock() noexcept { lock_.unlock(); }

  /// Puts a locked persona on this thread's stack, so that its progress serves it.
  void enter();
  /// Takes it off again, and unlocks it.
  void leave() noexcept;

  /// The worker that has it on its stack, or -1. Any thread.
  [[nodiscard]] int holding_worker() const noexcept { return holding_worker_.load(); }

  /// A cheap hint for polling.
  [[nodiscard]] bool has_work() const noexcept {
    return stirred_.load(std::memory_order_relaxed) || lane_.ready();
  }

  /// Whether nothing is queued, running or staged. Any thread.
  [[nodiscard]] bool idle() const noexcept {
    // A callback leaves the lane only after `stirred_` is set, so look at the lane first.
    return lane_.empty() && !stirred_.load(std::memory_order_acquire);
  }

  /// How many callbacks were ever posted. Any thread.
  [[nodiscard]] std::uint64_t posted() const noexcept { return lane_.pushed(); }

  /// Runs a bounded share of what waits. An exception from a callback fails the job.
  void take_turn(context& thread) noexcept;

  /// Destroys the started tasks and queued callbacks, and whatever is posted later.
  void close() noexcept;

  /// Made by the layer above when it first needs it.
  std::unique_ptr<staging> staged;

 private:
  void discard_posted() noexcept;

  spin_lock lock_;
  context* holder_ = nullptr;
  alignas(64) std::atomic<int> holding_worker_{-1};
  std::atomic<bool> closed_{false};
  callback_lane lane_;
};

/// Gives a turn to each persona on the thread's stack that has work. Returns whether any had.
inline bool serve_held_personas(context& thread) noexcept {
  bool served = false;
  // By index: a callback may take or drop a persona.
  for (std::size_t index = 0; index < thread.held.size(); ++index) {
    if (persona_core& persona = *thread.held[index]; persona.has_work()) {
      persona.take_turn(thread);
      served = true;
    }
  }
  return served;
}

}  // namespace odeon::detail
