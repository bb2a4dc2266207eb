#pragma once

// `parallel_for` and `parallel_reduce`. One that may leave its rank, or whose body takes a scope,
// runs as tasks that halve their range. Any other is a `local_loop`.

#include <vector>

#include "odeon/runtime/detail/tasks/local_loop.hpp"

namespace odeon::detail {

/// How a loop's tasks get at its functions. Those that may move have no state to share.
template <bool Moves, class Functions>
struct loop_share {
  explicit loop_share(const Functions& given) : shared{std::make_shared<const Functions>(given)} {}
  [[nodiscard]] const Functions& functions() const noexcept { return *shared; }
  std::shared_ptr<const Functions> shared;
};

template <class Body, class Operation>
struct loop_share<true, loop_functions<Body, Operation>> {
  loop_share() noexcept = default;
  explicit loop_share(const loop_functions<Body, Operation>&) noexcept {}
  [[nodiscard]] static loop_functions<Body, Operation> functions() noexcept {
    return {remake<Body>(), remake<Operation>()};
  }
};

template <bool Moves, bool InScope, class Body, class Operation>
struct loop_start {
  using all_functions = loop_functions<Body, Operation>;
  static constexpr bool sums = all_functions::sums;

  template <class T, class...>
  struct gives : std::conditional<sums, std::decay_t<T>, void> {};
  template <class... Own>
  using value = typename gives<Own...>::type;

  /// Forks the upper half until one grain is left, and runs that.
  template <class T, class... Kept>
  struct part : loop_share<Moves, all_functions> {
    using loop_share<Moves, all_functions>::loop_share;

    future<T> fork(const scope& inner, std::int64_t first, std::int64_t last, std::int64_t grain,
                   const T& identity, const Kept&... args) const {
      return begin_operation(fork_start<Moves, true>{inner.tasks_}, *this, first, last, grain,
                             identity, args...);
    }

    task<T> operator()(scope& inner, std::int64_t first, std::int64_t last, std::int64_t grain,
                       T sum, Kept... args) const {
      std::vector<future<T>> uppers;
      while (last - first > grain) {
        const std::int64_t middle = middle_of(first, last);
        uppers.push_back(fork(inner, middle, last, grain, sum, args...));
        last = middle;
      }
      const all_functions& own = this->functions();
      sum = run(own, inner, first, last, std::move(sum), args...);
      for (; !uppers.empty(); uppers.pop_back()) {
        T upper = co_await std::move(uppers.back());
        if constexpr (sums) sum = own.operation(std::move(sum), std::move(upper));
      }
      co_return sum;
    }

    /// Outside the coroutine, whose variables could not stay in registers.
    [[gnu::noinline]] static T run(const all_functions& own, scope& inner, std::int64_t first,
                                   std::int64_t last, T&& sum, const Kept&... args) {
      return own.run(inner.tasks_, first, last, std::move(sum), args...);
    }
  };

  /// The loop's own scope is made by a task, so that an actor can start one too.
  template <class Value, class T, class... Kept>
  struct whole {
    task<Value> operator()(T identity, Kept... args) const {
      const std::int64_t grain = grain_of(at, range, Moves);
      const scope inner{at};
      future<T> sum = first.fork(inner, range.first, range.last, grain, identity, args...);
      co_await inner.join();
      if constexpr (sums) co_return co_await std::move(sum);
    }

    task_place at;
    index_range range;
    part<T, Kept...> first;
  };

  template <class Value, class T, class... Args>
  void operator()(completion<Value> done, bool, T&& identity, Args&&... args) const {
    static_assert(!(instance_of<std::decay_t<Args>, future> || ...),
                  "a loop takes no futures: await them first");
    if constexpr (Moves || takes_scope<const Body, std::int64_t, const kept_t<Moves, Args>&...>) {
      using root = whole<Value, std::decay_t<T>, kept_t<Moves, Args>...>;
      start_task<false, InScope>(at, std::move(done), root{at, range, decltype(root::first){given}},
                                 std::forward<T>(identity),
                                 keep_argument<Moves>(std::forward<Args>(args))...);
    } else {
      // The scope's `join` reports the failure.
      if constexpr (InScope) done->mark_handled();
      try {
        loop_core::start(std::make_unique<
                         local_loop<Value, all_functions, std::decay_t<T>, kept_t<false, Args>...>>(
            at, range, done, given, std::forward<T>(identity),
            keep_argument<false>(std::forward<Args>(args))...));
      } catch (const error& cause) {
        at.fail(cause);
        done(cause);
      }
    }
  }

  [[nodiscard]] operation_info about() const noexcept {
    return {&at.host().engine(), sums ? "parallel_reduce" : "parallel_for"};
  }

  task_place at;
  index_range range;
  all_functions given;
};

}  // namespace odeon::detail
