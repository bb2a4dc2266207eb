#pragma once

#include <coroutine>
#include <exception>
#include <optional>
#include <type_traits>
#include <utility>

#include "odeon/personas/future.hpp"

namespace odeon {

template <class T = void>
class task;

namespace detail {

template <class T>
class task_value {
 public:
  template <class U = T>
    requires std::is_convertible_v<U, T>
  void return_value(U&& value) {
    value_.emplace(std::forward<U>(value));
  }

 protected:
  T take_value() {
    check(value_.has_value(), "a task that has a value ends with co_return");
    return std::move(*value_);
  }

 private:
  std::optional<T> value_;
};

template <>
class task_value<void> {
 public:
  void return_void() noexcept {}

 protected:
  void take_value() noexcept {}
};

/// Hears of the end of a task that no coroutine awaits.
class task_owner {
 public:
  /// It may destroy the task.
  virtual void on_task_end() noexcept = 0;

 protected:
  ~task_owner() = default;
};

template <class T>
class task_promise : public task_value<T>, public recycled {
 public:
  task<T> get_return_object() noexcept {
    return task<T>{std::coroutine_handle<task_promise>::from_promise(*this)};
  }

  std::suspend_always initial_suspend() noexcept { return {}; }

  struct ending : std::suspend_always {
    void await_suspend(std::coroutine_handle<task_promise> ended) const noexcept {
      const task_promise& own = ended.promise();
      if (own.caller) {
        this_context().next = own.caller;
      } else {
        own.owner->on_task_end();
      }
    }
  };
  ending final_suspend() noexcept { return {}; }

  void unhandled_exception() noexcept { thrown_ = std::current_exception(); }

  T take() {
    if (thrown_) std::rethrow_exception(thrown_);
    return this->take_value();
  }

  /// It has one of the two, once it has started.
  std::coroutine_handle<> caller;
  task_owner* owner = nullptr;

 private:
  std::exception_ptr thrown_;
};

/// The way in for Odeon's own code.
struct task_access {
  /// Runs a task up to its first suspension. Its `await_resume` gives the outcome after its end.
  template <class T>
  static void launch(const task<T>& work, task_owner& owner) {
    work.coroutine_.promise().owner = &owner;
    resume(work.coroutine_);
  }
};

/// A coroutine that nobody awaits. It belongs to the executor that launches it, and must not throw.
struct root_task {
  struct promise_type final : waiter, recycled {
    root_task get_return_object() noexcept { return {*this}; }
    std::suspend_always initial_suspend() noexcept { return {}; }
    std::suspend_never final_suspend() noexcept { return {}; }
    void return_void() noexcept {}
    void unhandled_exception() noexcept { panic("a root task catches every exception"); }

    void run() override { resume(std::coroutine_handle<promise_type>::from_promise(*this)); }
    void abandon() noexcept override {
      std::coroutine_handle<promise_type>::from_promise(*this).destroy();
    }
  };

  /// Runs it up to its first suspension.
  void launch(executor& owner) const {
    const callback_scope inside{this_context(), &owner};
    owner.adopt(promise);
    promise.run();
  }

  promise_type& promise;
};

/// Awaits `work`, and calls `done(result<T>)`, which must not throw.
template <class T, class Done>
root_task drive(task<T> work, Done done) {
  std::optional<result<T>> outcome;
  try {
    if constexpr (std::is_void_v<T>) {
      co_await std::move(work);
      outcome.emplace();
    } else {
      outcome.emplace(co_await std::move(work));
    }
  } catch (...) {
    outcome.emplace(to_error(std::current_exception()));
  }
  done(std::move(*outcome));
}

}  // namespace detail

/// A coroutine. It runs when it is awaited or given to `odeon::start`, and always resumes on the
/// persona where it began. Awaiting it gives its value, or rethrows its exception.
template <class T>
class [[nodiscard]] task {
 public:
  using value_type = T;
  using promise_type = detail::task_promise<T>;

  task(task&& other) noexcept : coroutine_{std::exchange(other.coroutine_, nullptr)} {}
  task& operator=(task other) noexcept {
    std::swap(coroutine_, other.coroutine_);
    return *this;
  }
  ~task() {
    if (coroutine_) coroutine_.destroy();
  }

  [[nodiscard]] bool await_ready() const {
    if (!coroutine_ || coroutine_.promise().caller) [[unlikely]]
      detail::throw_misuse("a task was awaited twice, or after it was moved");
    return false;
  }

  void await_suspend(std::coroutine_handle<> caller) const noexcept {
    coroutine_.promise().caller = caller;
    detail::this_context().next = coroutine_;
  }

  T await_resume() const { return coroutine_.promise().take(); }

 private:
  friend promise_type;
  friend struct detail::task_access;

  explicit task(std::coroutine_handle<promise_type> coroutine) noexcept : coroutine_{coroutine} {}

  std::coroutine_handle<promise_type> coroutine_;
};

/// Runs a task on this persona, beside the caller: now up to its first suspension, and the rest
/// later. An exception becomes the future's error.
template <class T>
future<T> start(task<T> work) {
  auto [outcome, done] = detail::make_future<T>();
  detail::drive(std::move(work), std::move(done)).launch(detail::this_executor());
  return std::move(outcome);
}

}  // namespace odeon
