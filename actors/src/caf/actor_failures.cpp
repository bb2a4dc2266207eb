#include "caf/actor_failures.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <caf/actor_pool.hpp>
#include <caf/blocking_actor.hpp>
#include <caf/default_attachable.hpp>
#include <caf/stream_aborter.hpp>
#include <memory>
#include <thread>
#include <vector>

#include "caf/actor_host.hpp"
#include "caf/arrived_message.hpp"
#include "caf/mailbox.hpp"
#include "odeon/actors/detail/caf/type_registry.hpp"
#include "odeon/actors/detail/caf/watched_actor.hpp"
#include "odeon/actors/errors.hpp"

namespace odeon::detail {

const caf::actor_addr& observer_in(const caf::default_attachable& entry);

/// The member is private, and only an explicit instantiation may name such a one.
template <caf::actor_addr caf::default_attachable::* Member>
struct observer_access {
  friend const caf::actor_addr& observer_in(const caf::default_attachable& entry) {
    return entry.*Member;
  }
};
template struct observer_access<&caf::default_attachable::observer_>;

namespace {

struct failure_access : caf::scheduled_actor {
  static constexpr auto attachables = &failure_access::attachables_head_;
  static constexpr auto on_message = &failure_access::default_handler_;
  static constexpr auto on_error = &failure_access::error_handler_;
  static constexpr auto on_exception = &failure_access::exception_handler_;
  static constexpr auto on_exit_message = &failure_access::exit_handler_;
};

actor_host& host_of(const caf::abstract_actor& actor) {
  return actor_host::of(actor.home_system());
}

template <class Handler, class Function>
void replace_default(Handler& handler, Function* standard, Function* replacement) {
  Function* const* const current = handler.template target<Function*>();
  if (current != nullptr && *current == standard) handler = replacement;
}

/// Whether the message's sender is told that it was not handled.
bool sender_learns(caf::mailbox_element* message, const error& cause) {
  auto* const arrived = as_arrived(message);
  return arrived != nullptr && arrived->return_to_sender(cause);
}

caf::error on_actor_exception(caf::scheduled_actor* self, std::exception_ptr& thrown) {
  const error cause = to_error(thrown);
  caf::mailbox_element* const message = self->current_mailbox_element();
  const bool is_answered = sender_learns(message, cause) ||
                           this_context().returned_failure == thrown ||
                           (message != nullptr && message->mid.is_request() &&
                            !message->mid.is_answered() && !has_ended(message->sender));
  report_end(*self, cause, is_answered);
  return caf::make_error(caf::sec::runtime_error, std::string{cause.what()});
}

/// The oldest one-way message of the program's that has been skipped in that queue, or null.
const caf::mailbox_element* first_skipped_in(auto& queue) {
  for (const caf::mailbox_element& skipped : queue.cache()) {
    const bool is_plain = is_plain_send(skipped);
    expect_handler_again(skipped);
    if (is_plain) return &skipped;
  }
  return nullptr;
}

const caf::mailbox_element* first_skipped(caf::scheduled_actor& actor) {
  const caf::mailbox_element* const urgent = first_skipped_in(actor.get_urgent_queue());
  return urgent != nullptr ? urgent : first_skipped_in(actor.get_normal_queue());
}

std::string describe_skipped(std::string_view actor, const caf::mailbox_element& skipped) {
  return fmt::format("{} has skipped the message {}, and never took it", actor,
                     describe_types(skipped.content()));
}

/// Fails the job for a one-way message that waits behind an `await`, and will now never be taken.
void report_skipped(caf::scheduled_actor& actor) {
  const caf::mailbox_element* const skipped = first_skipped(actor);
  if (skipped == nullptr) return;
  host_of(actor).runner().report_unhandled(
      {errc::deadlock,
       fmt::format("{} never took the message {}, because it awaits an answer that never came",
                   describe_actor(actor), describe_types(skipped->content()))});
}

/// Fails the job if an actor is ended for want of a handle, or by the end of the job, while it has
/// a skipped message. CAF empties the mailbox before it tells anybody of the end.
class skip_notice final : public bookkeeping {
 public:
  explicit skip_notice(caf::scheduled_actor& actor) : engine_{host_of(actor).runner().weak_ref()} {}

  void actor_exited(const caf::error& reason, caf::execution_unit*) override {
    const auto engine = engine_.lock();
    if (complaint.empty() || !engine) return;
    if (reason == caf::exit_reason::unreachable ||
        (reason == caf::exit_reason::user_shutdown &&
         actor_host::of(engine->system()).phase() == job_phase::dismissing))
      engine->report_unhandled({errc::deadlock, complaint});
  }

  /// Empty while nothing is skipped.
  std::string complaint;

 private:
  std::weak_ptr<progress_engine> engine_;
};

/// Attaches one if the actor has none.
skip_notice& skip_notice_of(caf::scheduled_actor& actor) {
  skip_notice* const known = actor.exclusive_critical_section([&]() -> skip_notice* {
    const auto& head = actor.*failure_access::attachables;
    for (caf::attachable* each = head.get(); each != nullptr; each = each->next.get())
      if (auto* const found = dynamic_cast<skip_notice*>(each)) return found;
    return nullptr;
  });
  if (known != nullptr) return *known;
  auto made = std::make_unique<skip_notice>(actor);
  skip_notice& notice = *made;
  actor.attach(std::move(made));
  return notice;
}

bool says_receiver_is_gone(const caf::error& reason) {
  return reason.category() == caf::make_error(caf::exit_reason::user_shutdown).category() ||
         reason == caf::sec::request_receiver_down ||
         from_actor_error(reason).code() == errc::shutdown;
}

/// A request has failed, and its actor gave no handler for that.
void on_actor_error(caf::scheduled_actor* self, caf::error& reason) {
  // While actors quit, a request may well find its receiver gone.
  if (reason &&
      !(host_of(*self).phase() == job_phase::dismissing && says_receiver_is_gone(reason))) {
    const error cause = from_actor_error(reason);
    // A receiver that nothing refers to any more has not failed. It only ends before the job does.
    report_end(*self,
               {cause.code(), fmt::format("it has no handler for the error: {}", cause.what())},
               reason == caf::exit_reason::unreachable);
    if (reason == caf::exit_reason::unreachable) report_skipped(*self);
  }
  self->quit(std::move(reason));
}

caf::result<caf::message> on_unmatched(caf::scheduled_actor* self, caf::message_view& view) {
  const error cause{errc::actor_error,
                    fmt::format("{} has no handler for the message {}", describe_actor(*self),
                                describe_types(view.content()))};
  caf::mailbox_element* const message = self->current_mailbox_element();
  if (message->mid.is_request() && !has_ended(message->sender))
    return caf::make_error(caf::sec::unexpected_message, std::string{cause.what()});
  if (!sender_learns(message, cause)) host_of(*self).runner().report_unhandled(cause);
  // CAF would answer with an error, which ends a sender that does not expect one.
  return caf::delegated<caf::message>{};
}

}  // namespace

std::string describe_actor(const caf::local_actor& actor) {
  if (auto kept = host_of(actor).census().name_at_dismissal(actor.id())) return *std::move(kept);
  std::string name = fmt::format("actor {} '{}'", actor.id(), actor.name());
  if (!actor.getf(actor_flags::watched)) return name;
  return fmt::format("{} ({})", dynamic_cast<const watched_actor&>(actor).role(), name);
}

bool has_observers(caf::abstract_actor& actor) {
  std::vector<caf::actor_addr> observers;
  const bool has_other = actor.exclusive_critical_section([&] {
    const auto& head = static_cast<caf::monitorable_actor&>(actor).*failure_access::attachables;
    for (const caf::attachable* each = head.get(); each != nullptr; each = each->next.get()) {
      if (const auto* entry = dynamic_cast<const caf::default_attachable*>(each)) {
        observers.push_back(observer_in(*entry));
      } else if (dynamic_cast<const bookkeeping*>(each) == nullptr &&
                 dynamic_cast<const caf::stream_aborter*>(each) == nullptr) {
        return true;
      }
    }
    return false;
  });
  return has_other || std::ranges::any_of(observers, [](const caf::actor_addr& address) {
           const auto observer = caf::actor_cast<caf::strong_actor_ptr>(address);
           if (!observer || observer->get()->getf(caf::abstract_actor::is_terminated_flag))
             return false;
           // A pool only stops using a worker that has ended.
           if (dynamic_cast<const caf::actor_pool*>(observer->get()) != nullptr) return false;
           // A composition monitors its parts only in order to end with them.
           return !observer->get()->is_actor_decorator() || has_observers(*observer->get());
         });
}

void watch_failures(caf::scheduled_actor& actor) {
  using standard = caf::scheduled_actor;
  replace_default(actor.*failure_access::on_message, &caf::print_and_drop, &on_unmatched);
  replace_default(actor.*failure_access::on_error, &standard::default_error_handler,
                  &on_actor_error);
  replace_default(actor.*failure_access::on_exception, &standard::default_exception_handler,
                  &on_actor_exception);
}

void report_end(caf::local_actor& actor, const error& cause, bool is_handled) {
  // CAF starts an actor's own thread before it gives the actor the monitor or the link that its
  // spawn has asked for, so such an actor waits a moment for one.
  constexpr int most_looks = 200;
  const bool is_blocking = actor.getf(caf::abstract_actor::is_blocking_flag);
  int looks_left = is_blocking || actor.getf(actor_flags::own_thread) ? most_looks : 0;
  const actor_host& host = host_of(actor);
  // A blocking actor's requests are listed before it has taken them, and cannot be told the cause.
  is_handled |= !is_blocking && host.unanswered().has_promised(actor.id());
  for (; !is_handled && looks_left > 0 && !has_observers(actor); --looks_left)
    std::this_thread::sleep_for(std::chrono::milliseconds{1});
  is_handled |= has_observers(actor);
  const error named{cause.code(), fmt::format("{} ends: {}", describe_actor(actor), cause.what())};
  is_handled ? host.runner().warn(named) : host.runner().report_unhandled(named);
}

void report_if_blocking_actor_skips(caf::local_actor& actor) {
  if (!actor.getf(caf::abstract_actor::is_blocking_flag)) return;
  auto& mailbox = static_cast<caf::blocking_actor&>(actor).mailbox();
  // Its thread cannot leave its wait for a message without this lock.
  const std::string complaint = actor.exclusive_critical_section([&] {
    auto& queues = mailbox.queue().queues();
    if (!mailbox.blocked()) return std::string{};
    const caf::mailbox_element* skipped = first_skipped_in(std::get<0>(queues));
    if (skipped == nullptr) skipped = first_skipped_in(std::get<1>(queues));
    return skipped != nullptr ? describe_skipped(describe_actor(actor), *skipped) : std::string{};
  });
  if (!complaint.empty()) host_of(actor).runner().report_unhandled({errc::deadlock, complaint});
}

bool handles_exit(caf::local_actor& actor) {
  if (actor.getf(caf::abstract_actor::is_blocking_flag)) return true;
  auto& scheduled = static_cast<caf::scheduled_actor&>(actor);
  using standard = decltype(&caf::scheduled_actor::default_exit_handler);
  const auto* const handler = (scheduled.*failure_access::on_exit_message).target<standard>();
  return handler == nullptr || *handler != &caf::scheduled_actor::default_exit_handler;
}

void note_skipped(caf::scheduled_actor& actor) {
  // One that closes its streams first has dropped its skipped messages by then.
  if (actor.getf(caf::abstract_actor::is_shutting_down_flag)) return;
  const caf::mailbox_element* const skipped =
      awaited_response(actor) == nullptr ? first_skipped(actor) : nullptr;
  if (skipped == nullptr) return forget_skipped(actor);
  actor.setf(actor_flags::has_skipped);
  skip_notice_of(actor).complaint = describe_skipped(describe_actor(actor), *skipped);
}

void forget_skipped(caf::scheduled_actor& actor) {
  if (!actor.getf(actor_flags::has_skipped)) return;
  actor.unsetf(actor_flags::has_skipped);
  skip_notice_of(actor).complaint.clear();
}

bool has_one_way_mail(caf::scheduled_actor& actor) {
  return first_skipped(actor) != nullptr || any_in_mailbox(actor, is_plain_send);
}

void report_lost_error(caf::scheduled_actor& actor, const caf::error& answer) {
  const error cause = from_actor_error(answer);
  if (sender_learns(actor.current_mailbox_element(), cause)) return;
  report_lost_error(host_of(actor).runner(), describe_actor(actor), cause);
}

void report_lost_error(progress_engine& engine, std::string_view actor, const error& cause) {
  engine.report_unhandled(
      {cause.code(), fmt::format("{} has failed on a one-way message: {}", actor, cause.what())});
}

caf::result<caf::message> call_default_handler(caf::scheduled_actor& actor,
                                               caf::mailbox_element& message) {
  return actor.call_handler(actor.*failure_access::on_message, &actor, message);
}

void end_for_exception(caf::scheduled_actor& actor, const caf::mailbox_element& message) {
  std::exception_ptr thrown = std::current_exception();
  caf::error reason = actor.call_handler(actor.*failure_access::on_exception, &actor, thrown);
  if (message.mid.is_request()) actor.make_response_promise().deliver(reason);
  actor.quit(std::move(reason));
  actor.finalize();
}

void end_for_stream_exception(caf::scheduled_actor& actor) {
  // The exception has destroyed that message.
  actor.current_mailbox_element(nullptr);
  std::exception_ptr thrown = std::current_exception();
  caf::error reason = actor.call_handler(actor.*failure_access::on_exception, &actor, thrown);
  actor.quit(reason);
  // `finalize` would wait for the streams to drain.
  actor.cleanup(std::move(reason), actor.context());
  actor.on_exit();
  actor.bhvr_stack().cleanup();
}

void end_for_failure(caf::scheduled_actor& actor, const error& cause) {
  if (actor.getf(caf::abstract_actor::is_shutting_down_flag)) return;
  report_end(actor, cause, false);
  actor.quit(make_error(cause));
}

void fail_awaited_request(caf::scheduled_actor& actor) {
  const caf::message_id* const awaited = awaited_response(actor);
  if (awaited == nullptr) return;
  report_skipped(actor);
  actor.enqueue(nullptr, *awaited,
                caf::make_message(make_error({errc::shutdown, "the job ended before the answer"})),
                nullptr);
}

}  // namespace odeon::detail
