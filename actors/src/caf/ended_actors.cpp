#include "caf/ended_actors.hpp"

#include <fmt/format.h>

#include <caf/detail/sync_request_bouncer.hpp>
#include <tuple>

#include "caf/actor_failures.hpp"
#include "caf/actor_host.hpp"
#include "caf/arrived_message.hpp"
#include "caf/mailbox.hpp"
#include "caf/request_relay.hpp"
#include "odeon/actors/detail/caf/blocking_hooks.hpp"
#include "odeon/actors/detail/caf/type_registry.hpp"

namespace odeon::detail {
namespace {

struct body_access : caf::local_actor {
  static constexpr auto body = &body_access::initial_behavior_fac_;
};

/// Null in a system that is not Odeon's, and in one that has begun to close.
std::shared_ptr<actor_host> open_host_of(const caf::abstract_actor& actor) {
  actor_host* const host = actor_host::find(actor.home_system());
  const auto runner = host != nullptr ? host->runner().weak_ref().lock() : nullptr;
  return runner ? std::shared_ptr<actor_host>{runner, host} : nullptr;
}

/// The job's failure if the actor never takes that message, as far as exit handlers are concerned.
result<> check_late(const actor_host* host, const caf::local_actor& actor,
                    const caf::mailbox_element& message) {
  const bool is_loss = host != nullptr && host->runs_exit_handler_of(actor) &&
                       message.sender != actor.ctrl() && is_plain_send(message);
  if (!is_loss) return {};
  return error{errc::misuse,
               fmt::format("{} has quit at the end of the job, before it took the message {}",
                           describe_actor(actor), describe_types(message.content()))};
}

/// Fails the requests in the queues of an actor's mailbox, skipped or not, and drops the rest.
template <class Actor>
void drop_queued(Actor& actor, const caf::error& reason) {
  const std::shared_ptr<actor_host> host = open_host_of(actor);
  auto drop = [&](auto&&... queues_and_message) {
    constexpr std::size_t last = sizeof...(queues_and_message) - 1;
    caf::mailbox_element& message = std::get<last>(std::tie(queues_and_message...));
    if (const result<> late = check_late(host.get(), actor, message); !late)
      host->runner().report_unhandled(late.error());
    if (message.mid.is_request()) hand_over_request(message.stages);
    caf::detail::sync_request_bouncer{reason}(message);
    expect_handler_again(message);
    return caf::intrusive::task_result::resume;
  };
  constexpr std::size_t round = 1024;
  actor.mailbox().flush_cache();
  for (bool has_dropped = true; has_dropped;)
    has_dropped = actor.mailbox().queue().new_round(round, drop).consumed_items;
}

}  // namespace

void watch_blocking(caf::local_actor& actor) {
  // Only an actor that is a function has a body to wrap. `cleanup` reports any other's exception.
  auto& body = actor.*body_access::body;
  if (!body) return;
  body = std::remove_reference_t<decltype(body)>{
      [inner = std::move(body)](caf::local_actor* self) mutable {
        try {
          return inner(self);
        } catch (...) {
          if (const auto host = open_host_of(*self))
            report_end(*self, to_error(std::current_exception()), false);
          throw;
        }
      }};
}

void report_if_late(caf::scheduled_actor& actor, const caf::mailbox_element& message) {
  const std::shared_ptr<actor_host> host = open_host_of(actor);
  if (const result<> late = check_late(host.get(), actor, message); !late)
    host->runner().report_unhandled(late.error());
}

void keep_mailbox_open(caf::scheduled_actor& actor) {
  actor.add_multiplexed_response_handler(marker_id(), caf::behavior{[] {}});
}

void end_with_open_mailbox(caf::scheduled_actor& actor) {
  actor.current_mailbox_element(nullptr);
  if (const result<> left = attempt<void>([&] { actor.on_exit(); }); !left)
    report_end(actor, left.error(), false);
  actor.bhvr_stack().cleanup();
  actor.caf::local_actor::cleanup(caf::error{actor.fail_state()}, actor.context());
  drop_late_messages(actor);
}

void drop_late_messages(caf::scheduled_actor& actor) {
  if (!actor.getf(caf::abstract_actor::is_terminated_flag) || actor.mailbox().closed()) return;
  const std::shared_ptr<actor_host> host = open_host_of(actor);
  do {
    if (!host || !host->runs_exit_handler_of(actor)) {
      actor.cleanup(caf::error{actor.fail_state()}, actor.context());
      return;
    }
    actor.mailbox().fetch_more();
    drop_queued(actor, actor.fail_state());
  } while (!actor.mailbox().try_block());
}

void enqueue_blocking(caf::blocking_actor& actor, caf::mailbox_element_ptr message,
                      std::mutex& lock, std::condition_variable& bell) {
  const caf::message_id id = message->mid;
  const caf::strong_actor_ptr requester = id.is_request() ? message->sender : nullptr;
  const std::shared_ptr<actor_host> host = id.is_response() ? nullptr : open_host_of(actor);
  const result<> late = check_late(host.get(), actor, *message);
  if (host && !actor.mailbox().closed())
    request_tracker{host->unanswered()}.follow_blocking(actor, *message);
  expect_handler_again(*message);
  if (actor.mailbox().synchronized_push_back(lock, bell, std::move(message))) return;
  if (!late) host->runner().report_unhandled(late.error());
  caf::detail::sync_request_bouncer{caf::exit_reason::normal}(requester, id);
}

void prepare_to_block(caf::blocking_actor& actor) {
  if (current_context == nullptr) return;
  if (const auto host = open_host_of(actor)) host->runner().flush(*current_context);
}

void close_blocking(caf::blocking_actor& actor, const caf::error& reason) {
  if (actor.mailbox().closed()) return;
  // CAF has dropped the exception's text.
  if (reason == caf::exit_reason::unhandled_exception && !(actor.*body_access::body))
    if (const auto host = open_host_of(actor))
      report_end(actor, {errc::exception, "it has thrown an exception"}, false);
  actor.mailbox().close();
  drop_queued(actor, reason);
}

}  // namespace odeon::detail
