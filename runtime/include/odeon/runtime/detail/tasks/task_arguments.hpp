#pragma once

// How a task keeps its arguments, and is called with them.

#include <functional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "odeon/runtime/detail/calls/remote_function.hpp"
#include "odeon/runtime/detail/tasks/queued_task.hpp"

namespace odeon::detail {

/// A task may take it as the rank's own value, or as the `dist` to hand on.
template <class T>
struct dist_ref {
  /// Throws if the task `may_move` to a rank that has no part of it.
  dist_ref(const dist<T>& given, bool may_move)
      : whole{given.stand_in_}, slot{given.slot_}, id{given.id()} {
    if (may_move && !given.is_everywhere_) [[unlikely]]
      throw_misuse("a task that may run anywhere cannot take a dist that only some ranks have");
  }
  /// Each task pins the value for itself, once it runs.
  dist_ref(const dist_ref& other) noexcept : whole{other.whole}, slot{other.slot}, id{other.id} {}
  dist_ref(dist_ref&&) noexcept = default;

  operator dist<T>&() const {
    if (!pin) pin = {*slot, id};
    // A rank cannot know what it has been lent.
    if (!pin) [[unlikely]]
      throw_misuse("a task's dist is already destroyed: keep it on every rank until the tasks end");
    return *whole;
  }
  operator T&() const { return *static_cast<dist<T>&>(*this); }

  dist<T>* whole;
  dist_slot* slot;
  std::uint64_t id;
  mutable dist_pin pin;
};

template <class T>
struct argument<dist_ref<T>> : argument<dist<T>> {
  static void write_reference(auto& out, const dist_ref<T>& sent) { out.write_size(sent.id); }
  static void write_value(auto&, const dist_ref<T>&) noexcept {}

  dist_ref<T> take() { return {*this->value, false}; }
  dist_ref<T> lend() { return take(); }
};

/// A task that `Moves` owns what its views show, so that it does the same on every rank.
template <bool Moves, class Arg>
auto keep_argument(Arg&& given) {
  using type = std::remove_cvref_t<Arg>;
  if constexpr (instance_of<type, dist>) {
    return dist_ref{given, Moves};
  } else if constexpr (Moves && view<type>) {
    return owned_t<type>(given.begin(), given.end());
  } else if constexpr (Moves && std::same_as<std::remove_extent_t<type>, char> &&
                       std::is_array_v<type>) {
    return std::string(given, strnlen(given, sizeof given));
  } else {
    return std::forward<Arg>(given);
  }
}

template <bool Moves, class Arg>
using kept_t = decltype(keep_argument<Moves>(std::declval<Arg>()));

template <bool InScope, class F, class... Args>
concept task_takes =
    std::is_invocable_v<F&, Args...> || (InScope && std::is_invocable_v<F&, scope&, Args...>) ||
    std::is_invocable_v<F&, runtime&, Args...>;

template <class F, class... Args>
concept takes_scope = !std::is_invocable_v<F&, Args...> && std::is_invocable_v<F&, scope&, Args...>;

/// Calls `function` with its scope or the runtime first, if it wants one.
template <bool InScope, class F, class... Args>
decltype(auto) call_at(task_place where, F& function, Args&&... args) {
  static_assert(task_takes<InScope, F, Args...>,
                "the task cannot be called with these arguments. Before them it may take "
                "odeon::runtime&, or odeon::scope& if it is forked in one");
  if constexpr (std::is_invocable_v<F&, Args...>) {
    return std::invoke(function, std::forward<Args>(args)...);
  } else if constexpr (InScope && std::is_invocable_v<F&, scope&, Args...>) {
    return std::invoke(function, where.scope_face(), std::forward<Args>(args)...);
  } else {
    return std::invoke(function, where.face(), std::forward<Args>(args)...);
  }
}

/// A function with its arguments, which it gets as rvalues if it takes them.
template <bool InScope, class F, class... Kept>
struct task_call {
  decltype(auto) operator()(task_place where) {
    return std::apply(
        [&](Kept&... each) -> decltype(auto) {
          if constexpr (task_takes<InScope, F, Kept...>) {
            return call_at<InScope>(where, function, std::move(each)...);
          } else {
            return call_at<InScope>(where, function, each...);
          }
        },
        args);
  }

  [[no_unique_address]] F function;
  std::tuple<Kept...> args;
};

template <class Call>
using task_returns = std::remove_cvref_t<std::invoke_result_t<Call&, task_place>>;

/// What the task gives, in the end if it is a coroutine or returns a future.
template <class Call>
using task_gives = typename awaited<task_returns<Call>>::type;

}  // namespace odeon::detail
