#pragma once

#include <concepts>
#include <cstdint>
#include <memory>
#include <type_traits>
#include <utility>

#include "odeon/runtime/detail/tasks/forked_task.hpp"

namespace odeon {

struct anywhere_t {};
/// Before a task's function: it may move to another rank. Then the rules of `rpc` hold for it: it
/// captures nothing, and its arguments and its result can be sent.
inline constexpr anywhere_t anywhere;

/// The numbers from `first` up to `last`, which is left out. A loop halves them until at most
/// `grain` are left. With a grain of 0, each worker that can take part gets at least 16 parts.
struct index_range {
  index_range(std::integral auto from, std::integral auto to, std::int64_t most = 0) noexcept
      : first{static_cast<std::int64_t>(from)}, last{static_cast<std::int64_t>(to)}, grain{most} {}

  std::int64_t first;
  std::int64_t last;
  std::int64_t grain;
};

namespace detail {

template <bool Moves, bool InScope, class Body, class Operation>
struct loop_start;
struct no_sum {};

template <class F>
concept not_anywhere = !std::same_as<std::remove_cvref_t<F>, anywhere_t>;

/// What `runtime` and `scope` share. Any thread may call it. These are operations: see `runtime`.
template <bool InScope>
class task_operations {
 public:
  /// Runs `function(args...)` as a task on any worker of this rank, and gives its value or
  /// exception. The function may capture, may be a coroutine, and may first take `runtime&`, or the
  /// `scope&` that it is forked in. Its futures belong to its worker's default persona.
  ///
  /// Arguments are copied or moved. One that is a future holds the task back until it is ready, and
  /// arrives as its value, or not at all if it is a `future<>`; its error is the task's. A
  /// `dist<T>` arrives as `T&` or `dist<T>&`, of the rank where the task runs.
  template <not_anywhere F, class... Args>
  auto fork(F&& function, Args&&... args) const {
    return begin_operation(fork_start<false, InScope>{tasks_}, std::forward<F>(function),
                           std::forward<Args>(args)...);
  }

  /// The same for a task that an idle rank may take before it has started.
  template <class F, class... Args>
  auto fork(anywhere_t, F function, Args&&... args) const {
    refuse_state<F>();
    return begin_operation(fork_start<true, InScope>{tasks_}, function,
                           std::forward<Args>(args)...);
  }

  template <auto Function, class... Args>
  auto fork(anywhere_t, Args&&... args) const {
    return fork(anywhere, named_function<Function>{}, std::forward<Args>(args)...);
  }

  /// Calls `body(index, args...)` for each index, from tasks that share one copy of the body. The
  /// first exception stops what has not begun, and is reported once the rest has ended.
  template <class Body, class... Args>
  auto parallel_for(const index_range& range, Body&& body, Args&&... args) const {
    return loop<false>(range, no_sum{}, no_sum{}, std::forward<Body>(body),
                       std::forward<Args>(args)...);
  }

  template <class Body, class... Args>
  auto parallel_for(anywhere_t, const index_range& range, Body body, Args&&... args) const {
    return loop<true>(range, no_sum{}, no_sum{}, body, std::forward<Args>(args)...);
  }

  /// The same, giving the body's values combined in index order by an associative
  /// `operation(T, T)`. Each task starts from `identity`. The grouping depends only on the range
  /// and the grain.
  template <class T, class Operation, class Body, class... Args>
  auto parallel_reduce(const index_range& range, T&& identity, Operation&& operation, Body&& body,
                       Args&&... args) const {
    return loop<false>(range, std::forward<T>(identity), std::forward<Operation>(operation),
                       std::forward<Body>(body), std::forward<Args>(args)...);
  }

  template <class T, class Operation, class Body, class... Args>
  auto parallel_reduce(anywhere_t, const index_range& range, T&& identity, Operation operation,
                       Body body, Args&&... args) const {
    return loop<true>(range, std::forward<T>(identity), operation, body,
                      std::forward<Args>(args)...);
  }

 protected:
  task_place tasks_;

 private:
  template <bool Moves, class T, class Operation, class Body, class... Args>
  auto loop(const index_range& range, T&& identity, Operation&& operation, Body&& body,
            Args&&... args) const {
    refuse_miscompiled_temporaries<Operation, Body>();
    if constexpr (Moves) {
      refuse_state<std::decay_t<Body>>();
      refuse_state<std::decay_t<Operation>>();
    }
    const loop_start<Moves, InScope, std::decay_t<Body>, std::decay_t<Operation>> start{
        tasks_, range, {std::forward<Body>(body), std::forward<Operation>(operation)}};
    return begin_operation(start, std::forward<T>(identity), std::forward<Args>(args)...);
  }
};

}  // namespace detail

/// Tasks that end together, on whichever ranks they ran. The first exception in one cancels the
/// scope: its tasks that have not started never will, and `join` reports the exception. Any thread
/// may call it.
class scope : public detail::task_operations<true> {
 public:
  explicit scope(runtime& rt);
  scope(const scope&) = delete;
  scope& operator=(const scope&) = delete;
  /// Cancels a scope that was never joined, and does not wait for the tasks that are running. If
  /// that loses work or a failure, the job fails, unless the scope was cancelled or an exception
  /// unwinds.
  ~scope();

  /// A new scope, which is cancelled with this one, and which this one waits for.
  [[nodiscard]] scope nest() const { return scope{tasks_}; }

  /// As `fork`, for a task that only the scope waits for. Throws `errc::misuse` once that has
  /// ended.
  template <detail::not_anywhere F, class... Args>
  void post(F&& function, Args&&... args) const {
    detail::start_task<false, true>(tasks_, detail::unheard{}, std::forward<F>(function),
                                    std::forward<Args>(args)...);
  }

  template <class F, class... Args>
  void post(anywhere_t, F function, Args&&... args) const {
    detail::refuse_state<F>();
    detail::start_task<true, true>(tasks_, detail::unheard{}, function,
                                   std::forward<Args>(args)...);
  }

  template <auto Function, class... Args>
  void post(anywhere_t, Args&&... args) const {
    post(anywhere, detail::named_function<Function>{}, std::forward<Args>(args)...);
  }

  /// Completes when every task has ended or been dropped, those that tasks add included. Whoever
  /// made the scope calls it, once. A deadline or a stop ends the wait and cancels the scope.
  template <class... Extra>
  auto join(Extra&&... extra) const {
    return detail::begin_operation(join_start{this}, std::forward<Extra>(extra)...);
  }

  /// `join` then fails with `errc::cancelled`, unless a task has failed before.
  void cancel() const noexcept;
  /// For a long task to look at. Other ranks learn of it a message later.
  [[nodiscard]] bool is_cancelled() const noexcept;

  [[nodiscard]] odeon::runtime& rt() const noexcept { return tasks_.face(); }

 private:
  friend class detail::scope_core;
  template <bool, bool, class, class>
  friend struct detail::loop_start;

  struct join_start {
    template <class...>
    using value = void;
    void operator()(detail::completion<void> done, bool) const;
    [[nodiscard]] detail::operation_info about() const noexcept;
    void abandon(const auto&...) const { self->cancel(); }
    const scope* self;
  };

  /// A new one, inside `outer` if that has a scope.
  explicit scope(detail::task_place outer);
  /// The face that tasks are given, which owns nothing.
  scope(detail::task_pool& pool, detail::scope_core& core) noexcept { tasks_ = {&pool, &core}; }

  std::shared_ptr<detail::scope_core> owned_;
};

}  // namespace odeon
