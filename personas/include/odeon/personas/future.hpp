#pragma once

#include <coroutine>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>

#include "odeon/fabric/result.hpp"
#include "odeon/personas/detail/futures/future_state.hpp"
#include "odeon/personas/detail/futures/temporaries.hpp"

namespace odeon {

template <class T = void>
class future;

namespace detail {

/// A task that waits for a future.
class suspended_task final : public waiter {
 public:
  explicit suspended_task(std::coroutine_handle<> task) noexcept : task_{task} {}

 private:
  void run() override { resume(task_); }
  void abandon() noexcept override {}  // The task's own executor destroys it.

  std::coroutine_handle<> task_;
};

/// Suspends a task until a future is ready. Gives the value if `Throwing`, and else the result.
template <class T, bool Throwing>
class future_awaiter {
 public:
  explicit future_awaiter(state_ptr<T> state) noexcept : state_{std::move(state)} {}
  future_awaiter(future_awaiter&& other) noexcept : state_{std::move(other.state_)} {}

  [[gnu::always_inline]] ~future_awaiter() = default;

  [[nodiscard]] bool await_ready() const noexcept { return !state_ || state_->is_ready(); }

  void await_suspend(std::coroutine_handle<> task) noexcept {
    state_->notify(suspended_.emplace(task));
  }

  [[gnu::always_inline]] auto await_resume() {
    if constexpr (Throwing && std::is_void_v<T>) {
      if (state_) state_->get(true).value();
    } else if constexpr (Throwing) {
      return state_->take_value();
    } else {
      return outcome();
    }
  }

 private:
  result<T> outcome() {
    if constexpr (std::is_void_v<T>) {
      if (!state_) return {};
    }
    return state_->get(true);
  }

  state_ptr<T> state_;
  std::optional<suspended_task> suspended_;
};

/// Calls `function(result<T>)` on a future's executor once the future is ready.
template <class T, class F>
class continuation final : public waiter, public recycled {
 public:
  continuation(state_ptr<T> source, F function)
      : source_{std::move(source)}, function_{std::move(function)} {
    source_->notify(*this);
  }

 private:
  void run() override {
    const std::unique_ptr<continuation> self{this};
    function_(source_->get(true));
  }
  void abandon() noexcept override { delete this; }

  state_ptr<T> source_;
  F function_;
};

/// The way in for Odeon's own code.
struct future_access {
  template <class T>
  static future<T> wrap(state_ptr<T> state) noexcept {
    return future<T>{std::move(state)};
  }

  /// For a future that is not ready.
  template <class T>
  static void notify(const future<T>& source, waiter& next) noexcept {
    source.state_->notify(next);
  }

  template <class T, class F>
  static void when_ready(future<T> source, F function) {
    state_ptr<T> state = source.owned_state();
    source = future<T>{state_ptr<T>{}};
    new continuation<T, F>{std::move(state), std::move(function)};
  }
};

/// A new future, and the duty to complete it.
template <class T>
[[gnu::always_inline]] inline std::pair<future<T>, completion<T>> make_future() {
  state_ptr<T> state = make_state<T>();
  completion<T> done = state->expect();
  return {future_access::wrap(std::move(state)), std::move(done)};
}

template <class T>
struct unwrapped {
  using type = T;
};
template <class T>
struct unwrapped<future<T>> {
  using type = T;
};

template <class F, class T>
decltype(auto) apply_value(F& function, result<T>&& outcome) {
  if constexpr (std::is_void_v<T>) {
    outcome.value();
    return std::invoke(function);
  } else {
    return std::invoke(function, std::move(outcome).value());
  }
}

[[noreturn]] void throw_misuse(const char* what);

}  // namespace detail

/// The outcome of an operation, now or later. Copies share it. A future is not thread-safe: it
/// stays with the persona that made it, and any other gets `errc::misuse`.
///
/// Reading a future copies its value, unless it is the last copy and an rvalue. A value that cannot
/// be copied is moved out by the first read. A failure that nobody reads fails the job.
template <class T>
class [[nodiscard]] future {
 public:
  using value_type = T;

  /// A `future<>` that is ready.
  future() noexcept
    requires std::is_void_v<T>
  = default;
  future(const future&) noexcept = default;
  future(future&&) noexcept = default;
  future& operator=(const future&) noexcept = default;
  future& operator=(future&&) noexcept = default;
  [[gnu::always_inline]] ~future() {
    if (state_) state_->note_dropped();
  }

  [[nodiscard]] bool is_ready() const { return awaiter<true>(*this).await_ready(); }

  /// Gives the value, or throws the error.
  auto operator co_await() const& { return awaiter<true>(*this); }
  [[gnu::always_inline]] auto operator co_await() && { return awaiter<true>(std::move(*this)); }

  /// `co_await f.result()` gives an `odeon::result<T>`.
  [[nodiscard]] auto result() const& { return awaiter<false>(*this); }
  [[nodiscard]] auto result() && { return awaiter<false>(std::move(*this)); }

  /// Makes progress until the value is there. Inside a task, callback or actor, where nothing could
  /// make it ready, it throws `errc::misuse` at once.
  T wait() const {
    if (state_) state_->wait();
    return awaiter<true>(*this).await_resume();
  }

  /// A future of `function(value)`, which runs later on this persona. If `function` returns a
  /// future, this gives that one's value. An error skips `function` and passes on.
  template <class F>
  auto then(F&& function) const& {
    return future{owned_state()}.then(std::forward<F>(function));
  }

  template <class F>
  auto then(F&& function) && {
    detail::refuse_miscompiled_temporaries<F>();
    using returned = std::decay_t<decltype(detail::apply_value(std::declval<std::decay_t<F>&>(),
                                                               std::declval<odeon::result<T>>()))>;
    detail::refuse_coroutine<returned>();
    using value = typename detail::unwrapped<returned>::type;
    auto [next, done] = detail::make_future<value>();
    detail::future_access::when_ready(
        std::move(*this), [function = std::forward<F>(function),
                           done = std::move(done)](odeon::result<T>&& outcome) mutable {
          auto made = detail::attempt<returned>(
              [&] { return detail::apply_value(function, std::move(outcome)); });
          if constexpr (std::is_same_v<returned, value>) {
            done(std::move(made));
          } else if (made) {
            detail::future_access::when_ready(*std::move(made), std::move(done));
          } else {
            done(made.error());
          }
        });
    return std::move(next);
  }

 private:
  friend struct detail::future_access;

  explicit future(detail::state_ptr<T> state) noexcept : state_{std::move(state)} {}

  template <bool Throwing, class Self>
  [[gnu::always_inline]] static detail::future_awaiter<T, Throwing> awaiter(Self&& self) {
    if constexpr (!std::is_void_v<T>) {
      if (!self.state_) [[unlikely]]
        detail::throw_misuse("a future was used after it was moved");
    }
    // Before the copy, which would race with the owner.
    if (self.state_) self.state_->check_owner();
    return detail::future_awaiter<T, Throwing>{std::forward<Self>(self).state_};
  }

  /// The state, which a ready `future<>` only now needs.
  [[nodiscard]] detail::state_ptr<T> owned_state() const {
    static_cast<void>(is_ready());
    if constexpr (std::is_void_v<T>) {
      if (!state_) {
        detail::state_ptr<T> made = detail::make_state<T>();
        made->set({});
        return made;
      }
    }
    return state_;
  }

  detail::state_ptr<T> state_;
};

}  // namespace odeon
