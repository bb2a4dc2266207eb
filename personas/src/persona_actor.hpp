#pragma once

#include <caf/actor.hpp>
#include <caf/behavior.hpp>

#include "odeon/personas/detail/persona_core.hpp"

namespace odeon::detail {

/// A persona's side as a CAF actor, which the pool never runs: when its mailbox needs attention, a
/// callback in the persona's lane resumes it. Any thread may call it.
class persona_actor {
 public:
  explicit persona_actor(persona_core& core);
  persona_actor(const persona_actor&) = delete;
  persona_actor& operator=(const persona_actor&) = delete;

  /// Ends the actor. The persona must have closed.
  ~persona_actor();

  [[nodiscard]] const caf::actor& handle() const noexcept { return handle_; }
  /// Only while no thread holds the persona.
  [[nodiscard]] bool has_one_way_mail() const;

  void become(caf::behavior behavior);

 private:
  persona_core& core_;
  caf::actor handle_;
};

}  // namespace odeon::detail
