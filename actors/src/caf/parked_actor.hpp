#pragma once

#include <caf/actor.hpp>
#include <caf/behavior.hpp>
#include <caf/exit_reason.hpp>
#include <functional>
#include <memory>
#include <string>

#include "odeon/personas/detail/personas/persona_actor.hpp"
#include "odeon/personas/detail/personas/persona_core.hpp"

namespace odeon::detail {

/// A handle of a hidden CAF actor that no worker runs, because its owner gives it its turns. Its
/// messages wait until it has a behavior.
class parked_actor {
 public:
  struct hooks {
    /// The actor has mail, and needs turns until `run_turn` returns false. Any thread.
    std::function<void(parked_actor)> on_runnable;
    /// A one-way message waits for the behavior.
    std::function<void()> on_early_post = [] {};
    /// If there is one, it takes each exit message that would end the actor, even a kill.
    std::function<void()> on_exit{};
  };

  /// With a behavior from the start, it first needs a turn when it gets a message.
  parked_actor(caf::actor_system& system, std::string name, hooks owner,
               caf::behavior behavior = {});

  /// Any thread.
  [[nodiscard]] const caf::actor& handle() const noexcept { return handle_; }

  // One thread at a time may call the rest.

  void become(caf::behavior behavior) const;
  /// Handles some messages. Returns whether the actor is still runnable.
  [[nodiscard]] bool run_turn() const;
  [[nodiscard]] bool has_one_way_mail() const;
  /// Drops its mail, now and later, and tells its monitors and links.
  void end(caf::error reason = caf::exit_reason::user_shutdown) const;

 private:
  class body;

  explicit parked_actor(caf::actor handle) noexcept : handle_{std::move(handle)} {}
  [[nodiscard]] body& own() const noexcept;

  caf::actor handle_;
};

/// A parked actor whose turns are callbacks on that persona.
std::unique_ptr<persona_actor> make_persona_actor(persona_core& persona);

}  // namespace odeon::detail
