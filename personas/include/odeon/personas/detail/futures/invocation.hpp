#pragma once

#include <functional>
#include <type_traits>
#include <utility>

#include "odeon/personas/detail/futures/operation.hpp"
#include "odeon/personas/task.hpp"

namespace odeon::detail {

template <class T>
struct awaited : std::type_identity<T> {};
template <class T>
struct awaited<task<T>> : std::type_identity<T> {};
template <class T>
struct awaited<future<T>> : std::type_identity<T> {};

template <class F>
using returned_by = std::remove_cvref_t<std::invoke_result_t<std::decay_t<F>&>>;

/// What `function()` gives, in the end if it is a coroutine or returns a future.
template <class F>
using given_by = typename awaited<returned_by<F>>::type;

/// Its frame keeps the function, so a lambda that is a coroutine may capture.
template <class F>
task<given_by<F>> call_and_await(F function) {
  returned_by<F> pending = std::invoke(function);
  co_return co_await std::move(pending);
}

/// A callback that runs `function` on its executor, unless the operation has ended early, and gives
/// `done` what that returns or throws.
template <class F, class T>
callback invocation(F&& function, completion<T> done) {
  return [function = std::forward<F>(function), done = std::move(done)]() mutable {
    if (done->has_ended()) return;
    if constexpr (std::is_same_v<returned_by<F>, T>) {
      done(attempt<T>(function));
    } else {
      drive(call_and_await(std::move(function)), std::move(done)).launch(this_executor());
    }
  };
}

}  // namespace odeon::detail
