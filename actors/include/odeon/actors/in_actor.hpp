#pragma once

// What an actor calls to work with the runtime. Each of these must be called by the actor itself.

#include <caf/actor_cast.hpp>
#include <caf/delegated.hpp>
#include <caf/response_promise.hpp>
#include <caf/scheduled_actor.hpp>
#include <type_traits>
#include <utility>

#include "odeon/actors/errors.hpp"
#include "odeon/personas/on.hpp"
#include "odeon/personas/task.hpp"

namespace odeon {

class runtime;

namespace detail {

/// Carries one callback into an actor's mailbox, as the answer to a request that was never sent. So
/// the actor needs no handler for it, and stays alive until it comes.
struct actor_inlet {
  /// Any thread.
  void post(callback&& work) const;

  caf::strong_actor_ptr actor;
  caf::message_id id;
};

struct actor_place {
  [[nodiscard]] actor_inlet open() const;

  caf::scheduled_actor* self;
};

void when_room(caf::scheduled_actor& self, caf::abstract_actor* target, callback then);

/// Runs `work` inside the actor, which destroys it if it ends first.
void launch_in_actor(caf::scheduled_actor& self, root_task work);

/// Answers a request exactly once: with `request_receiver_down` if it is dropped.
class responder {
 public:
  explicit responder(caf::scheduled_actor& self);
  responder(responder&&) noexcept = default;
  ~responder();

  template <class T>
  void operator()(result<T>&& outcome) {
    if (!outcome) {
      fail(outcome.error());
    } else if constexpr (!std::is_void_v<T>) {
      promise_.deliver(*std::move(outcome));
    } else if (!promise_.async()) {
      promise_.deliver(caf::unit);
    }
    promise_ = {};
  }

 private:
  void fail(const error& failure);

  caf::scheduled_actor& self_;
  caf::response_promise promise_;
};

}  // namespace detail

/// The runtime that an actor lives in.
runtime& runtime_of(caf::abstract_actor* self);

/// As an operation's extra argument: call `function(odeon::result<T>)` inside this actor when the
/// operation ends. The call arrives as a message, and is dropped if the actor has ended.
template <class F>
detail::callback_at<detail::actor_place, F> on(caf::scheduled_actor* self, F function) {
  return {{self}, std::move(function)};
}

/// Answers the current message with what a task gives or throws. Return the result from the
/// handler. The task runs inside the actor, between its other messages, so it may use the actor's
/// state and await futures. It must take its arguments by value.
template <class T>
auto respond(caf::scheduled_actor* self, task<T> work) {
  detail::launch_in_actor(*self, detail::drive(std::move(work), detail::responder{*self}));
  return caf::delegated<T>{};
}

/// Calls `function()` inside this actor once it may send more to `target`: when the link to a
/// remote target is under its soft limit, or when a local one has reached the end of what was sent
/// to it before.
template <class Handle, class F>
void when_room(caf::scheduled_actor* self, const Handle& target, F function) {
  detail::when_room(*self, target ? caf::actor_cast<caf::abstract_actor*>(target) : nullptr,
                    std::move(function));
}

}  // namespace odeon
