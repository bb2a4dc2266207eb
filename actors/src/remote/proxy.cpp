// Extends CAF's internals: its proxy for a remote actor.

#include "remote/proxy.hpp"

#include <fmt/format.h>

#include <caf/scheduled_actor.hpp>
#include <caf/system_messages.hpp>

#include "odeon/actors/detail/codec.hpp"
#include "odeon/actors/detail/outgoing.hpp"
#include "odeon/actors/errors.hpp"
#include "remote/envelope.hpp"
#include "remote/request_log.hpp"
#include "scheduling/actor_failures.hpp"
#include "scheduling/worker.hpp"

namespace odeon::detail {
namespace {

bool holds(const caf::mailbox_element& message, std::uint32_t type_token) {
  return message.content().type_token() == type_token;
}

/// Somebody already waits for these, so the hard limit does not refuse them.
bool always_admitted(const caf::mailbox_element& message) {
  return message.mid.is_response() || holds(message, caf::make_type_token<caf::exit_msg>()) ||
         holds(message, caf::make_type_token<caf::down_msg>());
}

}  // namespace

peer_link& proxy::forward(const caf::mailbox_element& message, int client) {
  try {
    peer_link& link = host_.net().to(rank_);
    if (!link.credit().admits() && !always_admitted(message)) throw link.refusal();
    outgoing out{host_.net(), link, lane::direct};
    out.write_size(id());
    // A request gets its error as an answer.
    const bool is_relayed = client != 0 && is_one_way(message.mid);
    if (is_relayed) out.write_size(static_cast<std::uint64_t>(client));
    write_envelope(out, message);
    if (request_log* log = host_.sent_requests()) log->note_sent(link, message);
    out.send(is_relayed ? relayed_record : message_record);
    return link;
  } catch (...) {
    throw name_failure(message.mid.is_request() ? "request" : "message", rank_,
                       to_error(std::current_exception()));
  }
}

void proxy::enqueue(caf::mailbox_element_ptr message, caf::execution_unit*) {
  const worker* thread = worker::current(host_.engine());
  const caf::scheduled_actor* sender = thread != nullptr ? thread->running_actor() : nullptr;
  // Once one of an actor's messages was refused, a later one must not arrive in its place.
  if (sender != nullptr && thread->refused_a_message() && !message->mid.is_request() &&
      !always_admitted(*message))
    return;
  if (holds(*message, caf::make_type_token<caf::exit_msg>()))
    set_linked(message->content().get_as<caf::exit_msg>(0).source, false);
  if (sender != nullptr && message->mid.is_response()) settle_request(thread->running_message());
  try {
    peer_link& link = forward(*message);
    // CAF may send an exit or a down under an actor's lock, where nothing may wait.
    if (!link.credit().has_room() && (sender != nullptr || !always_admitted(*message)))
      host_.hold_back_sender(link);
  } catch (const error& cause) {
    refuse(*message, cause);
  }
}

void proxy::refuse(caf::mailbox_element& message, const error& cause) {
  if (answer_with_error(message, cause)) return;
  caf::error reason = make_error(cause);
  // As for any actor that has ended.
  if (cause.code() == errc::peer_lost && host_.net().settings().survives) return;
  if (message.mid.is_response() && !holds(message, caf::make_type_token<caf::error>())) {
    enqueue(std::move(message.sender), message.mid, caf::make_message(std::move(reason)), nullptr);
    return;
  }
  // Nobody waits for a plain message, so its failure ends the actor that sent it, or else the job.
  if (!end_running_actor(host_, cause)) host_.engine().fail(cause);
}

bool end_running_actor(actor_rank& host, const error& cause) {
  worker* thread = worker::current(host.engine());
  if (thread == nullptr || thread->running_actor() == nullptr) return false;
  thread->note_refused_message();
  end_for_failure(*thread->running_actor(), cause);
  return true;
}

void proxy::attach(caf::attachable_ptr observer) {
  actor_proxy::attach(std::move(observer));
  const std::lock_guard guard{watch_lock_};
  set_watched(true);
}

std::size_t proxy::detach(const caf::attachable::token& observer) {
  const std::size_t detached = actor_proxy::detach(observer);
  const std::lock_guard guard{watch_lock_};
  set_watched(observed());
  return detached;
}

void proxy::review_observers() {
  const std::lock_guard guard{watch_lock_};
  if (watched_ && !has_observers(*this)) set_watched(false);
}

void proxy::set_watched(bool watched) {
  if (getf(is_terminated_flag) || std::exchange(watched_, watched) == watched) return;
  outgoing out{host_.net(), host_.net().to(rank_), lane::direct};
  out.write_size(id());
  out.send(watched ? watch_record : unwatch_record);
}

bool proxy::observed() {
  return exclusive_critical_section([this] { return attachables_head_ != nullptr; });
}

bool proxy::set_linked(const caf::actor_addr& other, bool linked) {
  const std::lock_guard guard{links_lock_};
  return linked ? links_.insert(other).second : links_.erase(other) != 0;
}

bool proxy::change_link(caf::abstract_actor& other, bool linked) {
  if (!set_linked(other.address(), linked)) return false;
  peer_link& link = host_.net().to(rank_);
  if (link.is_lost()) {
    break_links(link);
    return !linked;
  }
  outgoing out{host_.net(), link, lane::direct};
  out.write_size(id());
  encode(out, other.address());
  out.send(linked ? link_record : unlink_record);
  return true;
}

bool proxy::add_backlink(caf::abstract_actor* other) {
  return change_link(*other, true);
}

bool proxy::remove_backlink(caf::abstract_actor* other) {
  return change_link(*other, false);
}

void proxy::kill_proxy(caf::execution_unit* unit, caf::error reason) {
  cleanup(std::move(reason), unit);
}

void proxy::lose(const peer_link& link) {
  break_links(link);
  kill_proxy(nullptr, make_error(link.refusal()));
}

void proxy::break_links(const peer_link& link) {
  std::unique_lock guard{links_lock_};
  const std::set<caf::actor_addr> broken = std::exchange(links_, {});
  guard.unlock();
  for (const caf::actor_addr& each : broken)
    if (const auto other = caf::actor_cast<caf::strong_actor_ptr>(each))
      other->enqueue(ctrl(), caf::make_message_id(),
                     caf::make_message(caf::exit_msg{address(), make_error(link.refusal())}),
                     nullptr);
}

}  // namespace odeon::detail
