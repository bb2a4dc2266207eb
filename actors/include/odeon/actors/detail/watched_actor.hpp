#pragma once

#include <string>

#include "odeon/actors/detail/actor_flags.hpp"
#include "odeon/fabric/clock.hpp"

namespace odeon::detail {

/// A second base for an actor that wants to know of its turns. It must also set
/// `actor_flags::watched`.
class watched_actor {
 public:
  /// What an error calls it, such as "element 3". Any thread.
  [[nodiscard]] virtual std::string role() const = 0;

  /// Nothing else is running the actor.
  virtual void before_turn() = 0;
  /// In its place: it gets no turn until a link has room. It must not send.
  virtual void held_back() = 0;
  /// If it `is_resting`, it had nothing left to do, and another worker may be running it already.
  virtual void after_turn(duration taken, bool is_resting) = 0;

 protected:
  ~watched_actor() = default;
};

}  // namespace odeon::detail
