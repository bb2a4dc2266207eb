#pragma once

// A task from its fork to its end, here or on a rank that it is lent to.

#include <optional>
#include <string>
#include <variant>

#include "odeon/personas/when_all.hpp"
#include "odeon/runtime/detail/calls/remote_call.hpp"
#include "odeon/runtime/detail/tasks/task_arguments.hpp"

namespace odeon::detail {

/// In place of a completion, for a task that only its scope waits for.
struct unheard {
  void operator()(const result<>&) const noexcept {}
};

/// A result as a value, so that an error reads the same wherever its task ran.
template <class T>
using task_outcome = std::variant<tuple_element_for<T>, std::pair<errc, std::string>>;

template <class T>
task<task_outcome<T>> outcome_of_task(future<T> pending) {
  result<T> outcome = co_await std::move(pending).result();
  if (!outcome)
    co_return task_outcome<T>{std::in_place_index<1>, outcome.error().code(),
                              outcome.error().what()};
  if constexpr (std::is_void_v<T>) {
    co_return task_outcome<T>{};
  } else {
    co_return task_outcome<T>{std::in_place_index<0>, *std::move(outcome)};
  }
}

template <class T>
result<T> read_outcome(result<task_outcome<T>>&& answer) {
  if (!answer) return answer.error();
  if (answer->index() == 1) return error{std::get<1>(*answer).first, std::get<1>(*answer).second};
  if constexpr (std::is_void_v<T>) {
    return {};
  } else {
    return std::get<0>(*std::move(answer));
  }
}

/// Calls a remote function whose result is an outcome, and then `heard(result<T>)` on any thread.
/// Returns whether the call left.
template <class Remote, class T, class Heard, class... Args>
bool call_for_outcome(actor_rank& host, int rank, Heard heard, const Args&... args) {
  return rpc_start<Remote>{
      host, {rank, place::scheduler}, {.name = "task", .always_admitted = true}}(
      calling<task_outcome<T>>(
          [heard = std::move(heard)](result<task_outcome<T>>&& answer) mutable {
            heard(read_outcome<T>(std::move(answer)));
          }),
      false, args...);
}

template <bool Moves, class Sink, class Call>
class forked_task;

/// Keeps the coroutine of a task that has started, as a member of it, and tells `Task::finish` of
/// its end. The executor that runs it abandons it if it closes.
template <class Task, class T>
class coroutine_keeper final : waiter, task_owner {
 public:
  coroutine_keeper(Task& of, task<T>&& work) : of_{of}, work_{std::move(work)} {
    static_cast<void>(work_.await_ready());
  }

  void run() override {
    current_context->active->adopt(*this);
    task_access::launch(work_, *this);
  }

 private:
  void on_task_end() noexcept override {
    // Its parameters are destroyed before anybody hears of its end.
    of_.finish([this] { return task<T>{std::move(work_)}.await_resume(); });
  }
  void abandon() noexcept override { end_task(&of_); }

  Task& of_;
  task<T> work_;
};

template <class Call>
inline constexpr bool may_suspend = !std::same_as<task_returns<Call>, task_gives<Call>>;

/// Its `Sink` is a `completion` of what it gives, or `unheard`.
template <bool Moves, class Sink, bool InScope, class F, class... Kept>
class forked_task<Moves, Sink, task_call<InScope, F, Kept...>> final : public queued_task {
  using call = task_call<InScope, F, Kept...>;
  static constexpr bool is_heard = !std::same_as<Sink, unheard>;
  using value = std::conditional_t<is_heard, task_gives<call>, void>;

 public:
  /// Throws only for one that is `unheard`.
  static void start(task_place at, call&& work, Sink sink) {
    std::unique_ptr<queued_task> made{new forked_task{std::move(work), std::move(sink)}};
    made->where = at;
    try {
      enqueue_task(made, Moves);
    } catch (const error& cause) {
      if (!is_heard) throw;
      made->drop(cause);
    }
  }

  void run() noexcept override {
    if constexpr (is_heard) {
      if (sink_->has_ended()) [[unlikely]]
        return end_task(this);
    }
    if constexpr (may_suspend<call>) {
      try {
        keeper_.emplace(*this, make_coroutine());
      } catch (...) {
        return fail();
      }
      keeper_->run();
    } else {
      finish([this] { return call_(where); });
    }
  }

  /// Reports what `outcome()` gives or throws, and frees the task.
  [[gnu::always_inline]] void finish(const auto& outcome) noexcept {
    try {
      if constexpr (std::is_void_v<value>) {
        static_cast<void>(outcome());
        sink_({});
      } else {
        sink_(result<value>{outcome()});
      }
    } catch (...) {
      return fail();
    }
    end_task(this);
  }

  void drop(const error& cause) noexcept override { sink_(cause); }

  bool lend(int rank, const task_ticket& ticket) noexcept override {
    if constexpr (Moves) {
      auto heard = [held = scope_hold{where}, sink = std::move(sink_), rank,
                    ticket](result<value>&& outcome) mutable {
        end(held.where(), sink, std::move(outcome));
        if (is_heard && InScope) ask_to_settle(std::move(held), rank, ticket);
      };
      return std::apply(
          [&](const Kept&... args) {
            return call_for_outcome<arrival, value>(where.host(), rank, std::move(heard), ticket,
                                                    args...);
          },
          call_.args);
    }
    return false;
  }

 private:
  /// Answers with the task's result, or for one that has none, as `settle_loan`.
  struct arrival {
    task<task_outcome<value>> operator()(runtime& rt, const task_ticket& ticket,
                                         Kept... args) const {
      const scope_hold held = receive_task(rt, ticket);
      if constexpr (is_heard) {
        auto [outcome, done] = make_future<value>();
        start(held.where(), {remake<F>(), {std::move(args)...}}, std::move(done));
        return outcome_of_task(std::move(outcome));
      } else {
        start(held.where(), {remake<F>(), {std::move(args)...}}, {});
        return outcome_of_task(settle_loan(rt, ticket));
      }
    }
  };

  forked_task(call&& work, Sink&& sink) : call_{std::move(work)}, sink_{std::move(sink)} {}

  static void end(task_place at, Sink& sink, result<value>&& outcome) noexcept {
    if (!outcome) [[unlikely]]
      at.fail(outcome.error());
    sink(std::move(outcome));
  }

  /// With the exception that is being handled.
  [[gnu::cold, gnu::noinline]] void fail() noexcept {
    end(where, sink_, to_error(std::current_exception()));
    end_task(this);
  }

  task<task_gives<call>> make_coroutine() {
    if constexpr (instance_of<task_returns<call>, task>) {
      return call_(where);
    } else {
      return await_future(call_(where));
    }
  }

  template <class T>
  static task<T> await_future(future<T> pending) {
    co_return co_await std::move(pending);
  }

  /// A coroutine may refer to the function and the arguments.
  call call_;
  [[no_unique_address]] Sink sink_;
  [[no_unique_address]] std::conditional_t<
      may_suspend<call>, std::optional<coroutine_keeper<forked_task, task_gives<call>>>,
      std::monostate> keeper_;
};

/// An argument as the task gets it, in a tuple: a future's value, and nothing for a `future<>`.
/// Throws a future's error.
template <class Kept>
auto resolve(Kept&& given) {
  if constexpr (std::same_as<Kept, future<>>) {
    std::forward<Kept>(given).operator co_await().await_resume();
    return std::tuple<>{};
  } else if constexpr (instance_of<Kept, future>) {
    return std::tuple<typename Kept::value_type>{
        std::forward<Kept>(given).operator co_await().await_resume()};
  } else {
    return std::tuple<Kept>{std::forward<Kept>(given)};
  }
}

template <bool InScope, class F, class Values>
struct call_with_values;
template <bool InScope, class F, class... Values>
struct call_with_values<InScope, F, std::tuple<Values...>> {
  using type = task_call<InScope, F, Values...>;
};

template <bool InScope, class F, class... Kept>
using resolved_call =
    typename call_with_values<InScope, F,
                              decltype(std::tuple_cat(resolve(std::declval<Kept>())...))>::type;

/// A task that waits for the futures among its arguments, on their executor.
template <bool Moves, bool InScope, class Sink, class F, class... Kept>
class waiting_task final : waiter, public recycled {
  using call = resolved_call<InScope, F, Kept...>;

 public:
  /// Throws only for one that is `unheard`.
  static void start(task_place at, Sink sink, F&& function, Kept&&... args) {
    result<scope_hold> held = attempt<scope_hold>([&] {
      (static_cast<void>(is_ready(args)), ...);
      return scope_hold{at};
    });
    if (!held && !std::same_as<Sink, unheard>) return sink(held.error());
    (new waiting_task{*std::move(held), std::move(sink), std::move(function), std::move(args)...})
        ->run();
  }

 private:
  waiting_task(scope_hold&& held, Sink&& sink, F&& function, Kept&&... args)
      : held_{std::move(held)},
        sink_{std::move(sink)},
        function_{std::move(function)},
        args_{std::move(args)...} {}

  /// Throws for another persona's future.
  template <class Arg>
  static bool is_ready(const Arg& given) {
    if constexpr (instance_of<Arg, future>) return given.is_ready();
    return true;
  }

  template <class Arg>
  bool waits_for(const Arg& given) {
    if (is_ready(given)) return false;
    if constexpr (instance_of<Arg, future>) future_access::notify(given, *this);
    return true;
  }

  void run() override {
    if (std::apply([this](const Kept&... each) { return (waits_for(each) || ...); }, args_))
      return watch_scope();
    const std::unique_ptr<waiting_task> self{this};
    result<call> ready = attempt<call>([this] {
      const auto resolve_all = [](Kept&... each) {
        return std::tuple_cat(resolve(std::move(each))...);
      };
      return call{std::move(function_), std::apply(resolve_all, args_)};
    });
    if (ready)
      return forked_task<Moves, Sink, call>::start(held_.where(), *std::move(ready),
                                                   std::move(sink_));
    held_.where().fail(ready.error());
    sink_(ready.error());
  }

  /// A scope that fails does not wait for inputs, which may never come now.
  void watch_scope() {
    if (!InScope || watch_) return;
    self_ = std::make_shared<waiting_task*>(this);
    const auto tell = [owner = retained<executor>{&this_executor()},
                       waiting = std::weak_ptr{self_}](const error& cause) {
      owner->post([waiting, cause] {
        if (const auto still = waiting.lock()) std::unique_ptr<waiting_task> {
            *still
          } -> sink_(cause);
      });
    };
    watch_.emplace(*held_.where().within, tell);
  }

  void abandon() noexcept override {
    held_.where().fail(ended_early());
    delete this;
  }

  scope_hold held_;
  Sink sink_;
  F function_;
  std::tuple<Kept...> args_;
  std::shared_ptr<waiting_task*> self_;
  std::optional<failure_watch> watch_;
};

template <bool Moves, bool InScope, class Sink, class F, class... Args>
void start_task(task_place at, Sink sink, F function, Args&&... args) {
  // The scope's `join` reports the failure.
  if constexpr (InScope && !std::same_as<Sink, unheard>) sink->mark_handled();
  if constexpr ((instance_of<std::remove_cvref_t<Args>, future> || ...)) {
    waiting_task<Moves, InScope, Sink, F, kept_t<Moves, Args>...>::start(
        at, std::move(sink), std::move(function),
        keep_argument<Moves>(std::forward<Args>(args))...);
  } else {
    using call = task_call<InScope, F, kept_t<Moves, Args>...>;
    forked_task<Moves, Sink, call>::start(
        at,
        call{std::move(function),
             decltype(call::args){keep_argument<Moves>(std::forward<Args>(args))...}},
        std::move(sink));
  }
}

template <bool Moves, bool InScope>
struct fork_start {
  template <class F, class... Args>
  struct gives {
    using type = task_gives<resolved_call<InScope, std::decay_t<F>, kept_t<Moves, Args>...>>;
  };
  template <class... Own>
  using value = typename gives<Own...>::type;

  template <class T, class F, class... Args>
  void operator()(completion<T> done, bool, F&& function, Args&&... args) const {
    start_task<Moves, InScope>(at, std::move(done), std::forward<F>(function),
                               std::forward<Args>(args)...);
  }

  [[nodiscard]] operation_info about() const noexcept { return {&at.host().engine(), "fork"}; }

  task_place at;
};

}  // namespace odeon::detail
