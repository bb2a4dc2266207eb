// Extends CAF's internals: an actor with no mailbox, and its links.

#include "guests/guest_proxy.hpp"

#include <caf/default_attachable.hpp>
#include <caf/scheduled_actor.hpp>
#include <caf/system_messages.hpp>

#include "guests/guest_posts.hpp"
#include "guests/guest_requests.hpp"
#include "odeon/actors/detail/node.hpp"
#include "odeon/actors/detail/outgoing.hpp"
#include "odeon/actors/errors.hpp"
#include "remote/envelope.hpp"
#include "remote/proxy.hpp"
#include "scheduling/mailbox.hpp"
#include "scheduling/worker.hpp"

namespace odeon::detail {
namespace {

/// A server drops CAF's own messages.
bool is_post_to_server(const guest& to, const caf::mailbox_element& message) {
  return !to.terms().is_client && is_one_way(message.mid) && !is_system_message(message);
}

}  // namespace

connection& guest_proxy::forward(const caf::mailbox_element& message) {
  connection& way = link();
  try {
    if (way.is_lost()) throw way.refusal();
    if (home_->terms().is_client) {
      // What is sent to one that is being cut off fails with all else that it has not answered.
      home_->check_backlog();
      ++home_->terms().counts->messages_out;
    } else if (!way.credit().admits() && !message.mid.is_response()) {
      throw way.refusal();
    }
    outgoing out{home_->host().net(), way, lane::direct};
    out.write_size(foreign_id_);
    if (!home_->is_ending()) write_envelope(out, message);
    home_->requests().note_leaving(*ctrl(), message);
    if (is_post_to_server(*home_, message) && !home_->posts().note_sent()) return way;
    if (!home_->is_ending()) out.send(message_record);
    return way;
  } catch (...) {
    throw name_failure(message.mid.is_request() ? "request" : "message", way.rank(),
                       to_error(std::current_exception()));
  }
}

void guest_proxy::enqueue(caf::mailbox_element_ptr message, caf::execution_unit*) {
  if (message->content().match_elements<caf::exit_msg>())
    return take_exit(message->content().get_as<caf::exit_msg>(0).source);
  detail::node& host = home_->host();
  const worker* thread = worker::current(host.engine());
  if (thread != nullptr && thread->running_actor() != nullptr) {
    // Once one of an actor's messages was refused, a later one must not arrive in its place.
    if (thread->refused_a_message() && message->mid.is_async()) return;
    if (message->mid.is_response()) settle_guests_request(thread->running_message());
  }
  try {
    connection& way = forward(*message);
    // No client holds up an actor that serves others too.
    if (!home_->terms().is_client && !way.credit().has_room()) host.hold_back_sender(way);
  } catch (const error& cause) {
    refuse(*message, cause);
  }
}

void guest_proxy::refuse(caf::mailbox_element& message, const error& cause) {
  if (answer_with_error(message, cause)) return;
  if (link().is_lost()) {
    if (is_post_to_server(*home_, message)) home_->posts().note_lost();
    return;
  }
  if (message.mid.is_response() && !message.content().match_elements<caf::error>())
    return enqueue(nullptr, message.mid, caf::make_message(make_error(cause)), nullptr);
  // Nobody waits for a plain message, so its failure ends a client's actor, or else the link.
  if (home_->terms().is_client || !end_running_actor(home_->host(), cause)) home_->dismiss(cause);
}

void guest_proxy::take_exit(const caf::actor_addr& source) {
  const caf::default_attachable::observe_token linked{source, caf::default_attachable::link};
  if (detach(linked) == 0 && !getf(is_cleaned_up_flag))
    home_->note_dropped("an exit message, since none passes to another program");
}

void guest_proxy::watch() {
  if (watched_.exchange(true) || home_->is_ending()) return;
  outgoing out{home_->host().net(), link(), lane::direct};
  out.write_size(foreign_id_);
  out.send(watch_record);
}

void guest_proxy::attach(caf::attachable_ptr observer) {
  monitorable_actor::attach(std::move(observer));
  watch();
}

bool guest_proxy::add_backlink(caf::abstract_actor* other) {
  const bool is_added = monitorable_actor::add_backlink(other);
  watch();
  return is_added;
}

bool guest_proxy::observed() {
  return exclusive_critical_section([this] { return attachables_head_ != nullptr; });
}

void guest_proxy::end(caf::error reason) {
  watched_.store(true);
  cleanup(std::move(reason), nullptr);
}

}  // namespace odeon::detail
