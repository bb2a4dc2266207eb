#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <type_traits>
#include <utility>

#include "odeon/fabric/result.hpp"
#include "odeon/personas/detail/execution/executor.hpp"
#include "odeon/personas/detail/futures/completion.hpp"
#include "odeon/personas/detail/futures/invocation.hpp"

namespace caf {
class actor;
class behavior;
}  // namespace caf

namespace odeon {

class persona_scope;

namespace detail {
class persona_actor;
}

/// A mailbox for callbacks and actor messages. They run only on a thread that holds the persona,
/// inside that thread's progress. Any thread may call it. It must not outlive its runtime, nor be
/// destroyed while held. A post or a one-way message that still waits then fails the job.
class persona {
 public:
  /// The first argument is an `odeon::runtime`.
  persona(detail::progress_engine& runtime, std::string name);
  persona(const persona&) = delete;
  persona& operator=(const persona&) = delete;
  ~persona();

  [[nodiscard]] const std::string& name() const noexcept;

  /// Queues `function()`. An exception that leaves it fails the job.
  void post(detail::callback function);

  /// The same as an operation, which gives what `function()` returns or throws. The function may be
  /// a coroutine, or return a future.
  template <class F, class... Extra>
  auto call(F&& function, Extra&&... extra) {
    return detail::begin_operation(call_start{*this}, std::forward<F>(function),
                                   std::forward<Extra>(extra)...);
  }

  /// Whether the calling thread holds it.
  [[nodiscard]] bool is_held_here() const;

  /// Holds the persona if nobody does. Test the result: two threads that try at once may both fail.
  [[nodiscard]] persona_scope try_hold();

  /// The persona as a CAF actor. Its messages wait until it has a behavior, and are not ordered
  /// against its callbacks.
  [[nodiscard]] caf::actor actor() const;
  void become(caf::behavior behavior);

  /// For Odeon's own layers.
  [[nodiscard]] detail::persona_core& core() const noexcept { return *core_; }

 private:
  struct call_start {
    template <class F>
    using value = detail::given_by<F>;

    template <class T, class F>
    void operator()(detail::completion<T> done, bool, F&& function) const {
      target.post_call(detail::invocation(std::forward<F>(function), std::move(done)));
    }
    [[nodiscard]] detail::operation_info about() const noexcept;

    persona& target;
  };

  /// Unlike a post, it may be dropped: its caller then hears of that.
  void post_call(detail::callback call);
  /// Made on first use.
  detail::persona_actor& own_actor() const;

  detail::retained<detail::persona_core> core_;
  mutable std::mutex actor_lock_;
  mutable std::unique_ptr<detail::persona_actor> actor_;
};

/// The calling thread's own persona, which it holds for life, beneath any other. It is destroyed
/// when the thread ends.
persona& default_persona();

/// The persona whose callback or task is running, or else the one that this thread took last. New
/// futures belong to it. Throws `errc::misuse` inside an actor.
persona& current_persona();

/// This thread holds a persona for as long as the scope lives. Outside callbacks, new futures
/// belong to the persona that it took last.
class persona_scope {
 public:
  /// Waits for another thread to let go. Throws `errc::misuse` if this thread holds it already.
  explicit persona_scope(persona& target);
  persona_scope(persona_scope&& other) noexcept
      : held_{std::exchange(other.held_, nullptr)}, thread_{other.thread_} {}
  persona_scope& operator=(persona_scope&&) = delete;
  ~persona_scope();

  explicit operator bool() const noexcept { return held_ != nullptr; }

 private:
  friend class persona;

  explicit persona_scope(detail::persona_core* locked);

  detail::persona_core* held_;
  const detail::context* thread_;
};

}  // namespace odeon
