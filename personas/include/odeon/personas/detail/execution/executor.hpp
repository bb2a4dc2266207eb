#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <utility>

#include "odeon/fabric/detail/base/callback.hpp"
#include "odeon/personas/detail/execution/context.hpp"
#include "odeon/personas/detail/execution/progress_engine.hpp"
#include "odeon/personas/detail/execution/waiter.hpp"

namespace odeon::detail {

class staged_calls;

/// Where futures and started tasks live: a persona, or an actor that answers from a coroutine. Only
/// the thread that is running an executor may call it, except where marked.
class executor {
 public:
  executor(const executor&) = delete;
  executor& operator=(const executor&) = delete;

  /// Runs `work` here later, or destroys it if the executor has closed. Any thread.
  virtual void post(callback&& work) = 0;
  /// Whether that thread, which is the calling one, may complete one of its futures in place of
  /// posting that. Any thread.
  [[nodiscard]] virtual bool try_bypass_lane(const context& /*thread*/) noexcept { return false; }

  /// Any thread.
  [[nodiscard]] progress_engine& engine() const noexcept { return engine_; }
  [[nodiscard]] const std::string& name() const noexcept { return name_; }

  [[nodiscard]] bool is_persona() const noexcept { return is_persona_; }

  /// Queues a continuation. It never runs at once, so a task is interleaved only at `co_await`.
  void schedule(waiter& ready) noexcept {
    ready_.push(ready);
    wake();
  }

  /// Runs the queued continuations, and those that they queue, up to `most`.
  [[gnu::always_inline]] void run_ready(std::size_t most) {
    for (; most > 0 && !ready_.empty(); --most) ready_.pop().run();
  }

  [[nodiscard]] bool has_ready() const noexcept { return !ready_.empty(); }

  /// A started task, which is abandoned if the executor closes first.
  void adopt(waiter& task) noexcept { tasks_.push(task); }
  [[nodiscard]] bool has_tasks() const noexcept { return !tasks_.empty(); }

  /// Notes work that is not in a lane, for those who watch for idleness.
  void wake() noexcept { awake_.store(true, std::memory_order_relaxed); }

  /// Runs `clean_up`, which lets go of futures of a closed executor, and abandons whatever waited
  /// for them. Any thread: a lock stands in for the owner that is gone.
  void abandon(callback clean_up) noexcept;
  /// Whether `abandon` is destroying its tasks.
  [[nodiscard]] bool is_abandoning() const noexcept { return is_abandoning_; }
  /// Keeps its tasks' frames for as long as the result lives, even if it closes. Any thread may
  /// destroy the result.
  [[nodiscard]] std::shared_ptr<void> keep_frames();

  /// As the engine's, but safe once the runtime has gone. Any thread.
  void report_unhandled(const error& cause) const noexcept;

  /// Any thread.
  void retain() noexcept { references_.fetch_add(1, std::memory_order_relaxed); }
  void release() noexcept {
    if (references_.fetch_sub(1, std::memory_order_acq_rel) == 1) destroy();
  }

  /// As those two, for a future. Most come and go while the executor runs, and need no atomic then.
  void retain_for_future() noexcept {
    counts_in_private() ? void(++private_references_) : retain();
  }
  void release_for_future() noexcept {
    counts_in_private() ? void(--private_references_) : release();
  }

 protected:
  executor(progress_engine& engine, std::string name, bool is_persona)
      : engine_{engine},
        weak_engine_{engine.weak_ref()},
        is_persona_{is_persona},
        name_{std::move(name)} {}
  virtual ~executor() = default;

  [[nodiscard]] std::atomic<bool>& awake() const noexcept { return awake_; }

 private:
  void destroy() noexcept;
  [[nodiscard]] bool counts_in_private() const noexcept {
    return current_context != nullptr && current_context->active == this && !is_closed_;
  }

  /// Stands for the private references until the executor closes, so that it is not destroyed
  /// before.
  static constexpr std::size_t while_open = std::size_t{1} << 62;

  // Threads that post read these and write `references_`, so the owner's own are on a third line.
  progress_engine& engine_;
  std::weak_ptr<progress_engine> weak_engine_;
  bool is_persona_;
  std::string name_;
  alignas(64) std::atomic<std::size_t> references_{while_open};
  std::recursive_mutex abandon_lock_;
  bool is_abandoning_ = false;
  std::size_t frame_keepers_ = 0;
  alignas(64) mutable std::atomic<bool> awake_{false};
  bool is_closed_ = false;
  /// It wraps below zero for a future that was made while the executor did not run.
  std::size_t private_references_ = 0;
  waiter_list ready_;
  waiter_list tasks_;

 public:
  /// For the layer above: a persona's batches of calls, by rank. Some are null.
  std::span<staged_calls* const> batches;
};

/// A counted reference to anything with `retain` and `release`.
template <class T>
class retained {
 public:
  retained() noexcept = default;
  explicit retained(T* target) noexcept : target_{target} {
    if (target_ != nullptr) target_->retain();
  }
  retained(const retained& other) noexcept : retained{other.target_} {}
  retained(retained&& other) noexcept : target_{std::exchange(other.target_, nullptr)} {}
  retained& operator=(retained other) noexcept {
    std::swap(target_, other.target_);
    return *this;
  }
  [[gnu::always_inline]] ~retained() {
    if (target_ != nullptr) target_->release();
  }

  explicit operator bool() const noexcept { return target_ != nullptr; }
  [[nodiscard]] T* get() const noexcept { return target_; }
  T& operator*() const noexcept { return *target_; }
  T* operator->() const noexcept { return target_; }

 private:
  T* target_ = nullptr;
};

/// Outside callbacks, the persona that this thread took last, or its default one. Otherwise null.
executor* held_executor(context& thread);

/// The executor that owns what this thread makes now. It is null inside an actor.
[[gnu::always_inline]] inline executor* find_executor() {
  if (current_context != nullptr && current_context->active != nullptr) [[likely]]
    return current_context->active;
  return held_executor(this_context());
}

/// For an operation that borrows the caller's memory, to hold until it ends. A task inside an actor
/// is destroyed when the actor ends, and the memory may be one of its variables.
inline std::shared_ptr<void> borrow_from_caller() {
  executor* const caller = this_context().active;
  return caller != nullptr && !caller->is_persona() ? caller->keep_frames() : nullptr;
}

/// Whether the running code is being destroyed by an exception, or with its executor. What it drops
/// on the way is no further failure.
[[nodiscard]] bool is_unwinding() noexcept;

[[noreturn]] void throw_no_executor();

/// Throws `errc::misuse` if there is none.
inline executor& this_executor() {
  executor* found = find_executor();
  if (found == nullptr) [[unlikely]]
    throw_no_executor();
  return *found;
}

}  // namespace odeon::detail
