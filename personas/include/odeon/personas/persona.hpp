#pragma once

#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "odeon/fabric/result.hpp"
#include "odeon/personas/detail/completion.hpp"
#include "odeon/personas/detail/home.hpp"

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
/// destroyed while held; what is still queued then is destroyed without running.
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

  /// Holds the persona if nobody does. Test the result.
  [[nodiscard]] persona_scope try_hold();

  /// The persona as a CAF actor. Its messages wait until it has a behavior, and are not ordered
  /// against its callbacks.
  [[nodiscard]] caf::actor actor() const;
  void become(caf::behavior behavior);

  /// For Odeon's own layers.
  [[nodiscard]] detail::persona_core& core() const noexcept { return *core_; }

 private:
  detail::retained<detail::persona_core> core_;
  std::unique_ptr<detail::persona_actor> actor_;
};

/// This thread holds a persona for as long as the scope lives. Outside callbacks, new futures
/// belong to the persona that it took last.
class persona_scope {
 public:
  /// Waits for another thread to let go. Throws `errc::misuse` if this thread holds it already.
  explicit persona_scope(persona& target);
  persona_scope(persona_scope&& other) noexcept : held_{std::exchange(other.held_, nullptr)} {}
  persona_scope& operator=(persona_scope&&) = delete;
  ~persona_scope();

  explicit operator bool() const noexcept { return held_ != nullptr; }

 private:
  friend class persona;

  explicit persona_scope(detail::persona_core* locked);

  detail::persona_core* held_;
};

}  // namespace odeon
