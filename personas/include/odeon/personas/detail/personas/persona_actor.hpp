#pragma once

namespace caf {
class actor;
class behavior;
}  // namespace caf

namespace odeon::detail {

/// A persona's side as a CAF actor, which only the persona's holder runs. Any thread may call it.
class persona_actor {
 public:
  /// Ends the actor. The persona must have closed.
  virtual ~persona_actor() = default;

  [[nodiscard]] virtual const caf::actor& handle() const noexcept = 0;
  /// Only while no thread holds the persona.
  [[nodiscard]] virtual bool has_one_way_mail() const = 0;
  virtual void become(caf::behavior behavior) = 0;
};

}  // namespace odeon::detail
