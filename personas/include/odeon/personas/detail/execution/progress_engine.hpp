#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "odeon/fabric/clock.hpp"
#include "odeon/fabric/detail/base/callback.hpp"
#include "odeon/fabric/error.hpp"

namespace caf {
class actor_system;
}  // namespace caf

namespace odeon::detail {

class message_engine;
class persona_actor;
class persona_core;
class recorder;
struct context;

using alarm_id = std::pair<time_point, std::uint64_t>;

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
  /// Takes a failure that the program could have handled, and did not. It ends the job, unless the
  /// job serves clients.
  virtual void report_unhandled(const error& cause) noexcept = 0;
  /// Makes the actor that is a persona's side in CAF.
  virtual std::unique_ptr<persona_actor> make_actor_of(persona_core& persona) = 0;

  /// It expires when the runtime closes.
  [[nodiscard]] virtual std::weak_ptr<progress_engine> weak_ref() = 0;

  /// From now on, a `wait()` on the calling thread's default persona drives this engine too.
  virtual void introduce(context& thread) = 0;

  [[nodiscard]] virtual time_point now() const noexcept = 0;
  /// The poller runs `work` when it is due.
  virtual alarm_id set_alarm(time_point due, callback work) = 0;
  virtual void cancel_alarm(alarm_id alarm) = 0;

  virtual void enrol(persona_core& persona) = 0;
  virtual void withdraw(persona_core& persona) noexcept = 0;

  virtual caf::actor_system& system() = 0;

  /// Null unless the rank keeps a trace or statistics. It is set before any thread runs.
  recorder* recording = nullptr;
  /// Set as early.
  const message_engine* links = nullptr;

 protected:
  ~progress_engine() = default;
};

}  // namespace odeon::detail
