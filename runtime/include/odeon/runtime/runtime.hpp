#pragma once

#include <caf/actor_system.hpp>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "odeon/actors/detail/caf/blocking_hooks.hpp"
#include "odeon/actors/message.hpp"
#include "odeon/fabric/clock.hpp"
#include "odeon/personas/detail/futures/plain_operation.hpp"
#include "odeon/personas/persona.hpp"
#include "odeon/runtime/channels.hpp"
#include "odeon/runtime/detail/calls/remote_call.hpp"
#include "odeon/runtime/detail/tasks/task_loop.hpp"
#include "odeon/runtime/memory.hpp"
#include "odeon/runtime/services.hpp"
#include "odeon/runtime/tasks.hpp"
#include "odeon/runtime/team.hpp"

namespace odeon {

namespace detail {

class io_support;
class process;
class rank;
struct rank_arrays;

/// The runtime's system, for code that sees only a declaration of `runtime`.
caf::actor_system& system_of(runtime& rt) noexcept;

template <auto Function>
struct spawn_function {
  template <class... Args>
  auto operator()(runtime& rt, Args&&... args) const {
    return system_of(rt).spawn(Function, std::forward<Args>(args)...);
  }
};

template <class Actor>
struct spawn_class {
  template <class... Args>
  auto operator()(runtime& rt, Args&&... args) const {
    return system_of(rt).spawn<Actor>(std::forward<Args>(args)...);
  }
};

}  // namespace detail

struct config;
struct membership;

/// How much a call of `progress` does.
enum class progress_level : std::uint8_t {
  network,    ///< Sends, receives and fires timers. It runs none of the program's code.
  callbacks,  ///< Also runs what waits for the personas that the thread holds.
};

/// One rank of a job. Any thread may call it.
///
/// An operation returns a future, which belongs to the calling persona. Given `odeon::on(...)` or a
/// counting `promise<>` as an extra argument, it returns nothing and the outcome goes there. It
/// also takes `odeon::options`. It completes exactly once, and has encoded, copied or moved from
/// its arguments when the call returns. Only `odeon::borrow(range)` is read later.
class runtime : public detail::memory_operations,
                public detail::channel_operations,
                public detail::service_operations,
                public detail::task_operations<false> {
 public:
  /// A runtime inside another program, whose calling thread then holds the master persona. Making
  /// and destroying it are collective. It finds its job as `odeon::run` does, or else through
  /// `job`.
  explicit runtime(const config& settings);
  runtime(const config& settings, const membership& job);
  ~runtime();

  runtime(const runtime&) = delete;
  runtime& operator=(const runtime&) = delete;

  [[nodiscard]] int rank() const noexcept;
  [[nodiscard]] int size() const noexcept;
  /// In this rank.
  [[nodiscard]] int workers() const noexcept;
  /// Which of them the calling thread is, from 0, or else -1.
  [[nodiscard]] int this_worker() const noexcept;
  /// The program's arguments, without its name.
  [[nodiscard]] std::span<const std::string> args() const noexcept;
  /// The settings that this rank runs with.
  [[nodiscard]] const config& settings() const noexcept;

  /// The ranks that this one knows to be dead, sorted. Only with `on_failure` set to `continue`.
  [[nodiscard]] std::vector<int> lost_ranks() const;
  /// The lost ranks that may still run, beyond a split in the network: nobody saw them end.
  [[nodiscard]] std::vector<int> unreachable_ranks() const;

  [[nodiscard]] team& world() noexcept;
  /// The ranks on this host.
  [[nodiscard]] team& local_team();
  [[nodiscard]] caf::actor_system& system() noexcept;

  /// Runs `app` and incoming calls. Under `odeon::run`, worker 0 holds it, and lends it between
  /// callbacks to any thread that opens a `persona_scope` on it.
  [[nodiscard]] persona& master() noexcept;
  /// In an embedded runtime: the calling thread lets go of the master, so that another can hold it.
  void release_master();
  /// Runs on whichever thread is polling. Its actor answers `caf::get_atom` with
  /// `odeon::statistics`, and `caf::flush_atom` once it has sent what the links were batching.
  [[nodiscard]] persona& scheduler() noexcept;

  /// These three follow a simulation's clock and seed.
  [[nodiscard]] time_point now() const noexcept;
  [[nodiscard]] std::uint64_t random() noexcept;
  template <class... Extra>
  auto sleep(duration time, Extra&&... extra) {
    constexpr bool gives_future = detail::count_of<detail::is_listener, Extra...> == 0;
    const auto start = [&](auto done) { start_sleep(time, gives_future, std::move(done)); };
    return detail::begin_alone<void>({&actors_->engine(), "sleep"}, start,
                                     std::forward<Extra>(extra)...);
  }

  /// Runs `function(args...)` on a rank, and gives its value or exception. The
  /// function captures nothing, may take `odeon::runtime&` first, and may be a coroutine.
  template <class F, class... Args>
  auto rpc(destination target, F, Args&&... args) {
    detail::refuse_state<F>();
    return detail::begin_operation(detail::rpc_start<F>{*actors_, target},
                                   std::forward<Args>(args)...);
  }

  template <auto Function, class... Args>
  auto rpc(destination target, Args&&... args) {
    return rpc(target, detail::named_function<Function>{}, std::forward<Args>(args)...);
  }

  /// The same, one way. It sends when called, and its future only waits for room on the link, and
  /// until what it has borrowed is free. An exception in the function ends the job, and so does a
  /// failure here that nobody reads.
  template <class F, class... Args>
  [[gnu::always_inline]] future<> post(destination target, F, Args&&... args) {
    detail::refuse_state<F>();
    detail::refuse_miscompiled_temporaries<Args...>();
    return detail::post_call<F>(*actors_, target, std::forward<Args>(args)...);
  }

  template <auto Function, class... Args>
  [[gnu::always_inline]] future<> post(destination target, Args&&... args) {
    return post(target, detail::named_function<Function>{}, std::forward<Args>(args)...);
  }

  /// Sends an actor a message with no sender, likewise. The future waits for room on the link, or
  /// in a local actor's mailbox.
  template <detail::strong_handle Handle, class... Args>
  future<> post(const Handle& target, Args&&... args) {
    detail::refuse_miscompiled_temporaries<Args...>();
    const std::size_t bytes = detail::message_memory(args...);
    return detail::post_message(*actors_, detail::actor_behind(target),
                                detail::compose_mail(nullptr, std::forward<Args>(args)...), bytes);
  }

  /// Asks an actor, here or on any rank. `T` is the answer's type: `void` for any answer, a
  /// `std::tuple` for several values, or `caf::message` for the answer as it is.
  template <class T = void, detail::strong_handle Handle, class... Args>
  auto request(const Handle& target, Args&&... args) {
    return detail::begin_operation(detail::request_start<T>{*actors_, detail::actor_behind(target)},
                                   std::forward<Args>(args)...);
  }

  /// Spawns an actor on a rank, from a function or a class, and gives its handle.
  template <auto Function, class... Args>
  auto spawn_on(int target, Args&&... args) {
    return spawn_with<detail::spawn_function<Function>>(target, std::forward<Args>(args)...);
  }

  template <class Actor, class... Args>
  auto spawn_on(int target, Args&&... args) {
    return spawn_with<detail::spawn_class<Actor>>(target, std::forward<Args>(args)...);
  }

  /// Collective. Completes when every message in the job has reached its mailbox, no task or
  /// actor is runnable or held back, and no stream has work. It ignores timers and skipped
  /// messages.
  template <class... Extra>
  auto quiesce(Extra&&... extra) {
    const auto start = [this](auto done) { start_quiescing(std::move(done)); };
    return detail::begin_together<void>({&actors_->engine(), "quiesce"}, start,
                                        std::forward<Extra>(extra)...);
  }

  /// Polls the network if the scheduler is free. At the level `callbacks`, which is an error inside
  /// a task, callback or actor, it then serves the thread's personas, and in a runtime with no
  /// workers runs some tasks and actors. Returns whether anything happened.
  bool progress(progress_level level = progress_level::callbacks);

  /// Polls the network until all that this thread has sent or put needs nothing more of this rank.
  /// It runs no callback. It may have to wait for a peer to poll, so that peer must not be blocked
  /// elsewhere on this rank.
  void drain();

  /// For Odeon's own layers: lets `odeon::persona name{rt, "name"}` compile.
  operator detail::progress_engine&() noexcept;

 private:
  friend class detail::io_support;
  friend class detail::process;
  friend class detail::rank;
  // Each of these finds itself through the runtime that a remote function is given.
  friend struct detail::rank_arrays;
  friend class detail::rank_services;
  friend class detail::task_pool;

  runtime() noexcept = default;
  /// Once the rank's `actor_rank` exists, and between closing and destroying it.
  void attach(detail::rank& parts);
  void detach() noexcept;

  void start_sleep(duration time, bool gives_future, detail::completion<void> done);
  void start_quiescing(detail::completion<void> done);

  template <class F, class... Args>
  auto spawn_with(int target, Args&&... args) {
    return detail::begin_operation(detail::rpc_start<F>{*actors_, target, {.name = "spawn_on"}},
                                   std::forward<Args>(args)...);
  }

  detail::rank* parts_ = nullptr;
  detail::rank_arrays* arrays_ = nullptr;
  /// What an embedded runtime owns.
  std::shared_ptr<void> embedding_;
};

}  // namespace odeon
