#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <mutex>
#include <string>

#include "odeon/fabric/detail/base/biased_lock.hpp"
#include "odeon/fabric/detail/base/count_up.hpp"
#include "odeon/personas/detail/execution/executor.hpp"
#include "odeon/personas/detail/personas/callback_lane.hpp"

namespace odeon::detail {

class recorded;

/// Messages that a persona has written and not yet sent. They move with it between threads.
class staging {
 public:
  virtual ~staging() = default;

  /// Sends every batch, or only the old ones. Returns whether any is left.
  virtual bool flush(bool all) = 0;
};

/// Work that the holder itself has found for a persona.
class inlet {
 public:
  virtual void serve() = 0;

 protected:
  ~inlet() = default;
};

/// A persona's queues, and the lock that says who holds it. Only the holder may call it, except
/// where marked.
class persona_core final : public executor {
 public:
  persona_core(progress_engine& engine, std::string name, persona& face)
      : executor{engine, std::move(name), true}, face_{face} {}

  [[nodiscard]] persona& face() const noexcept { return face_; }

  void post(callback&& work) override;
  /// Any thread: its next post is the program's own, which must not be dropped.
  void mark_next_post() noexcept { lane_.mark_next(); }
  /// Whether such a post still waits.
  [[nodiscard]] bool has_unrun_post() const noexcept { return lane_.has_marked(); }

  /// Any thread.
  [[nodiscard]] bool try_lock() noexcept { return lock_.try_lock(); }
  void unlock() noexcept { lock_.unlock(); }

  /// Waits until it can lock. A holder that sees it `wanted` may let go early.
  void lock() noexcept;
  [[nodiscard]] bool wanted() const noexcept { return waiting_threads_.load() != 0; }

  /// Puts a locked persona on this thread's stack, so that its progress serves it.
  void enter();
  /// Takes it off again, and unlocks it.
  void leave() noexcept;

  /// Whether some thread holds it, or polls with it. Any thread.
  [[nodiscard]] bool locked() const noexcept { return lock_.locked(); }

  /// Whether it is on that thread's stack. Only that thread may ask.
  [[nodiscard]] bool held_by(const context& thread) const noexcept {
    // Only the thread itself stores its own address here.
    return holder_.load(std::memory_order_relaxed) == &thread;
  }

  /// Whether that thread is inside one of its callbacks.
  [[nodiscard]] bool is_serving(const context& thread) const noexcept {
    return thread.active == this;
  }

  /// A way past the lane for the holder, which keeps the lane's order: `work` is served first in
  /// the next turn. Returns false, having done nothing, if `post` must be used instead.
  [[nodiscard]] bool try_inlet(inlet& work) noexcept {
    if (!try_bypass_lane(this_context())) return false;
    inlet_ = &work;
    return true;
  }

  /// Whether that thread holds it, and is in none of its turns. Only that thread may ask.
  [[nodiscard]] bool is_between_turns(const context& thread) const noexcept {
    return held_by(thread) && !in_turn_;
  }
  /// Whether that is so, and nothing waits in the lane.
  [[nodiscard]] bool may_bypass_lane(const context& thread) const noexcept {
    return is_between_turns(thread) && lane_.empty();
  }
  /// Counts work that does so as if it had been posted.
  void note_bypass() noexcept {
    wake();
    count_up(bypassed_);
  }
  [[nodiscard]] bool try_bypass_lane(const context& thread) noexcept override {
    if (!may_bypass_lane(thread)) return false;
    note_bypass();
    return true;
  }

  /// The worker that has it on its stack, or -1. Any thread.
  [[nodiscard]] int holding_worker() const noexcept { return holding_worker_.load(); }

  /// A cheap hint for polling.
  [[nodiscard]] bool has_work() const noexcept {
    return awake().load(std::memory_order_relaxed) || lane_.is_ready();
  }

  /// Whether nothing is queued, running or staged. Any thread.
  [[nodiscard]] bool is_idle() const noexcept {
    // A callback leaves the lane only after `awake_` is set, so look at the lane first.
    return lane_.empty() && !awake().load(std::memory_order_acquire);
  }

  /// How many callbacks were ever posted. Any thread.
  [[nodiscard]] std::uint64_t posted() const noexcept { return lane_.pushed() + bypassed_.load(); }
  /// How many of them wait in the lane.
  [[nodiscard]] std::uint64_t queued() const noexcept { return lane_.size(); }

  /// Runs a bounded share of what waits. An exception from a callback fails the job.
  void take_turn(context& thread) noexcept;
  /// A turn that begins with `first()`, and that the recorder does not see.
  [[gnu::always_inline]] void take_turn(context& thread, const auto& first) noexcept {
    const callback_scope inside{thread, this};
    wake();
    in_turn_ = true;
    try {
      first();
      finish_turn();
    } catch (...) {
      fail_for_exception();
    }
    in_turn_ = false;
  }

  /// Tells the recorder of the calling thread's turn so far, if it is in one. Any thread.
  static void record_turn() noexcept;

  /// Destroys the started tasks and queued callbacks, and whatever is posted later.
  void close() noexcept;

  /// Made by the layer above when it first needs it.
  std::unique_ptr<staging> staged;
  /// Whether one-way messages wait for its actor to be given a behavior. Any thread.
  std::atomic<bool> awaits_behavior{false};

 private:
  void finish_turn();
  void serve_lane();
  void fail_for_exception() noexcept;
  void wake_if_elsewhere() noexcept;
  void discard_posted() noexcept;

  persona& face_;
  biased_lock lock_;
  bool in_turn_ = false;
  inlet* inlet_ = nullptr;
  recorded* recorded_turn_ = nullptr;
  std::atomic<std::uint64_t> bypassed_{0};
  alignas(64) std::atomic<context*> holder_{nullptr};
  std::atomic<int> holding_worker_{-1};
  std::atomic<int> waiting_threads_{0};
  std::atomic<bool> closed_{false};
  callback_lane lane_;
};

/// Gives a turn to each persona on the thread's stack that has work, after calling `before`.
/// Returns whether any had.
template <class Before>
bool serve_held_personas(context& thread, Before before) noexcept {
  bool served = false;
  // By index: a callback may take or drop a persona.
  for (std::size_t index = 0; index < thread.held.size(); ++index) {
    if (persona_core& persona = *thread.held[index]; persona.has_work()) {
      before();
      persona.take_turn(thread);
      served = true;
    }
  }
  return served;
}

inline bool serve_held_personas(context& thread) noexcept {
  return serve_held_personas(thread, [] {});
}

}  // namespace odeon::detail
