#pragma once

#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "odeon/fabric/result.hpp"
#include "odeon/personas/detail/execution/executor.hpp"
#include "odeon/personas/detail/futures/completion.hpp"

namespace odeon::detail {

/// What the copies of a future share, apart from the value. It belongs to its executor.
class future_base : public recycled {
 public:
  future_base(const future_base&) = delete;
  future_base& operator=(const future_base&) = delete;

  void retain() noexcept { ++references_; }

  [[nodiscard]] bool is_ready() const noexcept { return stage_ != stage::waiting; }
  [[nodiscard]] executor& owner() const noexcept { return *executor_; }

  /// Throws `errc::misuse` unless the calling code belongs to this future's executor.
  [[gnu::always_inline]] void check_owner() const {
    if (find_executor() != executor_) [[unlikely]]
      throw_foreign();
  }

  /// Schedules `next` once the future is ready.
  void notify(waiter& next) noexcept {
    observed_ = true;
    if (is_ready()) {
      executor_->schedule(next);
    } else {
      waiters_.push(next);
    }
  }

  /// Makes progress until the future is ready. Throws `errc::misuse` inside a callback.
  void wait() const;

  /// The program lets go of one copy of the future.
  void note_dropped() noexcept {
    if (!observed_ && stage_ != stage::has_value) [[unlikely]]
      observed_ = is_unwinding();
  }
  [[nodiscard]] std::uint32_t references() const noexcept { return references_; }

 protected:
  enum class stage : std::uint8_t { waiting, has_value, has_failed };

  [[gnu::always_inline]] future_base() : executor_{&this_executor()} {
    executor_->retain_for_future();
  }
  ~future_base() { executor_->release_for_future(); }

  void become_ready(stage reached) noexcept {
    stage_ = reached;
    while (!waiters_.empty()) executor_->schedule(waiters_.pop());
  }

  [[nodiscard]] stage reached() const noexcept { return stage_; }
  [[nodiscard]] bool drop_reference() noexcept { return --references_ == 0; }
  /// Frees a failure, and reports it if nobody has read it.
  void discard(const error* failure) const noexcept;
  /// Whether anybody has read the outcome, or has asked for it.
  [[nodiscard]] bool is_observed() const noexcept { return observed_; }
  void observe() noexcept { observed_ = true; }

 private:
  [[noreturn]] void throw_foreign() const;

  executor* executor_;
  waiter_list waiters_;
  std::uint32_t references_ = 0;
  stage stage_ = stage::waiting;
  bool observed_ = false;
};

/// With a value of up to 16 bytes, it takes 64 bytes of the heap.
template <class T>
class future_state : public receiver<T>, public future_base {
  struct nothing {};
  using stored = std::conditional_t<std::is_void_v<T>, nothing, T>;

 public:
  [[gnu::always_inline]] future_state() {}  // NOLINT(*-member-init, *-equals-default): see `stage`.
  virtual ~future_state() {
    if (reached() == stage::has_value) [[likely]] {
      std::destroy_at(&value_);
    } else if (reached() == stage::has_failed) {
      discard(failure_);
    }
  }

  [[gnu::always_inline]] void release() noexcept {
    if (drop_reference()) destroy();
  }

  void mark_handled() noexcept override { observe(); }

  /// Once.
  template <class... Value>
  [[gnu::always_inline]] void emplace(Value&&... value) {
    std::construct_at(&value_, std::forward<Value>(value)...);
    become_ready(stage::has_value);
  }
  void set(result<T>&& outcome) noexcept {
    if (!outcome) [[unlikely]] {
      failure_ = std::make_unique<error>(outcome.error()).release();
      become_ready(stage::has_failed);
    } else if constexpr (std::is_void_v<T>) {
      emplace();
    } else {
      emplace(std::move(*outcome));
    }
  }

  /// As `get(true).value()`.
  [[gnu::always_inline]] T take_value()
    requires(!std::is_void_v<T>)
  {
    if (reached() == stage::has_value && references() == 1) [[likely]]
      return std::move(value_);
    return copy_value();
  }

  /// Only when ready. The outcome is moved if the caller's reference is the last and is `expiring`,
  /// or if it cannot be copied.
  result<T> get(bool expiring) {
    check(is_ready(), "a future is read only when it is ready");
    observe();
    if (reached() == stage::has_failed) [[unlikely]]
      return *failure_;
    if constexpr (std::is_void_v<T>) {
      return {};
    } else {
      if constexpr (std::is_copy_constructible_v<T>) {
        if (!expiring || references() > 1) return value_;
      }
      return std::move(value_);
    }
  }

  /// Does the duty that `expect` gave, for a caller that runs this future's executor.
  template <class... Value>
  void fulfil(Value&&... value) {
    emplace(std::forward<Value>(value)...);
    release();
  }

  /// For an operation, which may end on any thread.
  completion<T> expect() noexcept {
    retain();
    return completion<T>{*this};
  }

 private:
  /// Carries an outcome to the executor, with the operation's reference.
  class delivery {
   public:
    delivery(future_state& state, result<T>&& outcome) noexcept
        : state_{&state}, outcome_{std::move(outcome)} {}
    delivery(delivery&& other) noexcept
        : state_{std::exchange(other.state_, nullptr)}, outcome_{std::move(other.outcome_)} {}
    ~delivery() {
      if (state_ != nullptr) state_->owner().abandon([this] { (*this)(); });
    }

    void operator()() noexcept { std::exchange(state_, nullptr)->finish(std::move(outcome_)); }

   private:
    future_state* state_;
    result<T> outcome_;
  };

  [[gnu::noinline]] void destroy() noexcept { delete this; }
  [[gnu::noinline]] T copy_value() { return get(true).value(); }

  void finish(result<T>&& outcome) noexcept {
    set(std::move(outcome));
    release();
  }

  void complete(result<T>&& outcome) noexcept override {
    // In a runtime that is closing, operations fail at once. A task that tries again must suspend.
    if (this_context().active == &owner() &&
        (outcome || outcome.error().code() != errc::shutdown)) {
      finish(std::move(outcome));
    } else {
      send_to_owner(std::move(outcome));
    }
  }

  [[gnu::noinline]] void send_to_owner(result<T>&& outcome) noexcept {
    // A task's result for a persona of the same thread needs no queue.
    if (context& thread = this_context();
        outcome && thread.active != nullptr && owner().try_bypass_lane(thread)) {
      const callback_scope inside{thread, &owner()};
      return finish(std::move(outcome));
    }
    // The owner may free this state, and with it the executor, before `post` returns.
    const retained<executor> target{&owner()};
    target->post(delivery{*this, std::move(outcome)});
  }

  union {
    stored value_;
    const error* failure_;
  };
};

template <class T>
using state_ptr = retained<future_state<T>>;

template <class T>
[[gnu::always_inline]] inline state_ptr<T> make_state() {
  return state_ptr<T>{new future_state<T>};
}

}  // namespace odeon::detail
