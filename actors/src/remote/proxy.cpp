#include "remote/proxy.hpp"

#include <caf/system_messages.hpp>

#include "caf/actor_failures.hpp"
#include "caf/arrived_message.hpp"
#include "odeon/actors/errors.hpp"
#include "odeon/actors/in_actor.hpp"
#include "remote/records.hpp"
#include "scheduler/scheduler.hpp"

namespace odeon::detail {

bool proxy::is_always_admitted(const caf::mailbox_element& message) {
  return message.mid.is_response() || holds<caf::exit_msg>(message) ||
         holds<caf::down_msg>(message);
}

[[gnu::noinline]] void proxy::throw_named(const caf::mailbox_element& message) const {
  throw name_failure(message.mid.is_request() ? "request" : "message", peer(),
                     to_error(std::current_exception()));
}

void proxy::on_message(caf::mailbox_element& message) {
  if (!message.mid.is_response() && holds<caf::exit_msg>(message) &&
      !passes_exit(message.content().get_as<caf::exit_msg>(0).source))
    return;
  const worker* const thread = worker::current(pool_);
  const bool is_by_actor = thread != nullptr && thread->running_actor() != nullptr;
  if (is_by_actor && message.mid.is_response()) {
    // Or the requester, who may go on at once, could find the link still past its hard limit.
    if (arrived_message* const request = as_arrived(thread->running_message())) request->settle();
  } else if (is_by_actor && thread->refused_a_message() && !message.mid.is_request() &&
             !is_always_admitted(message)) {
    return;  // It would arrive in the place of the actor's message that was refused.
  }
  try {
    peer_link& way = forward(message);
    if (way.credit().has_room()) [[likely]]
      return;
    // No client holds up an actor that serves others too. And CAF may send an exit or a down under
    // an actor's lock, where nothing may wait.
    const bool is_to_client = way.external() != nullptr && has_any_flag(*this, actor_flags::client);
    if (!is_to_client && (is_by_actor || !is_always_admitted(message)))
      pool_.held_back().hold_sender(way);
  } catch (const error& cause) {
    refuse(message, cause);
  }
}

[[gnu::noinline]] void proxy::refuse(const caf::mailbox_element& message, const error& cause) {
  if (answer_with_error(message, cause) || drops_for_loss(message, cause)) return;
  if (!message.mid.is_response() || holds<caf::error>(message)) return fail_post(cause);
  enqueue(nullptr, message.mid, caf::make_message(make_error(cause)), nullptr);
}

bool proxy::end_running_actor(const error& cause) const {
  worker* const thread = worker::current(pool_);
  if (thread == nullptr || thread->running_actor() == nullptr) return false;
  thread->note_refused_message();
  end_for_failure(*thread->running_actor(), cause);
  return true;
}

void when_room(caf::scheduled_actor& self, caf::abstract_actor* target, callback then) {
  callback notify = [inlet = actor_place{&self}.open(), then = std::move(then)]() mutable {
    inlet.post(std::move(then));
  };
  if (dynamic_cast<caf::scheduled_actor*>(target) != nullptr) {
    mark_mailbox(*target, std::move(notify));
  } else if (const proxy* const remote = target != nullptr ? proxy::from(*target) : nullptr) {
    remote->link().flow.when_room(std::move(notify));
  } else {
    notify();
  }
}

}  // namespace odeon::detail
