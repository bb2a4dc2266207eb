#pragma once

#include "odeon/fabric/error.hpp"

namespace caf {
class actor_system;
}

namespace odeon::detail {

class persona_core;

/// What personas need from the scheduler. Any thread may call it.
class progress_engine {
 public:
  /// Polls the network if the scheduler is free, then runs what waits for the personas that this
  /// thread holds. Returns whether anything happened.
  virtual bool progress() = 0;

  /// A persona has work, and its holder may be asleep.
  virtual void wake_holder(const persona_core& persona) noexcept = 0;

  /// The calling thread no longer holds a persona.
  virtual void note_release(const persona_core& persona) noexcept = 0;

  /// Ends the job for a failure that has nobody else to go to.
  virtual void fail(const error& reason) noexcept = 0;

  virtual void enrol(persona_core& persona) = 0;
  virtual void withdraw(persona_core& persona) noexcept = 0;

  virtual caf::actor_system& system() noexcept = 0;

 protected:
  ~progress_engine() = default;
};

}  // namespace odeon::detail
