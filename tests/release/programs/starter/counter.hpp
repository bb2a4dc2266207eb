#pragma once

#include <caf/event_based_actor.hpp>
#include <caf/stateful_actor.hpp>

/// An ordinary CAF actor. It adds each number to its total, and answers with that.
inline caf::behavior counter(caf::stateful_actor<int>* self) {
  self->state = 0;
  return {[self](int amount) { return self->state += amount; },
          [self](caf::get_atom) { return self->state; }};
}
