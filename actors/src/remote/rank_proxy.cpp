#include "remote/rank_proxy.hpp"

#include <caf/system_messages.hpp>

#include "caf/actor_failures.hpp"
#include "odeon/actors/detail/codec/codec.hpp"
#include "odeon/actors/detail/scheduler/outgoing.hpp"
#include "odeon/actors/errors.hpp"
#include "remote/records.hpp"
#include "remote/request_log.hpp"
#include "scheduler/scheduler.hpp"

namespace odeon::detail {

peer_link& rank_proxy::link() const {
  return pool_.net().to(peer());
}

[[gnu::flatten]] peer_link& rank_proxy::relay(const caf::mailbox_element& message, int client) {
  try {
    peer_link& link = pool_.net().to(peer());
    if (!link.credit().admits() && !is_always_admitted(message)) throw link.refusal();
    outgoing out{pool_.net(), link, lane::direct};
    out.allow_attachments();
    out.write_size(id());
    // A request gets its error as an answer.
    const bool is_relayed = client != 0 && is_one_way(message.mid);
    if (is_relayed) out.write_size(static_cast<std::uint64_t>(client));
    write_envelope(out, message);
    if (sent_ != nullptr) sent_->note_sent(link, message);
    out.send(is_relayed ? relayed_record : message_record);
    return link;
  } catch (...) {
    throw_named(message);
  }
}

bool rank_proxy::passes_exit(const caf::actor_addr& source) {
  set_linked(source, false);
  return true;
}

bool rank_proxy::drops_for_loss(const caf::mailbox_element& /*message*/, const error& cause) {
  return cause.code() == errc::peer_lost && pool_.net().settings().survives;
}

void rank_proxy::fail_post(const error& cause) {
  if (!end_running_actor(cause)) pool_.fail(cause);
}

void rank_proxy::on_observer_added() {
  const std::lock_guard guard{watch_lock_};
  set_watched(true);
}

void rank_proxy::on_observer_removed() {
  const std::lock_guard guard{watch_lock_};
  set_watched(is_observed());
}

void rank_proxy::review_observers() {
  const std::lock_guard guard{watch_lock_};
  if (watched_ && !has_observers(*this)) set_watched(false);
}

void rank_proxy::set_watched(bool watched) {
  if (has_ended(*this) || std::exchange(watched_, watched) == watched) return;
  outgoing out{pool_.net(), pool_.net().to(peer()), lane::direct};
  out.write_size(id());
  out.send(watched ? watch_record : unwatch_record);
}

bool rank_proxy::set_linked(const caf::actor_addr& other, bool linked) {
  const std::lock_guard guard{links_lock_};
  return linked ? links_.insert(other).second : links_.erase(other) != 0;
}

bool rank_proxy::change_link(caf::abstract_actor& other, bool is_linked) {
  if (!set_linked(other.address(), is_linked)) return false;
  peer_link& link = pool_.net().to(peer());
  if (link.is_lost()) {
    break_links(link);
    return !is_linked;
  }
  outgoing out{pool_.net(), link, lane::direct};
  out.write_size(id());
  encode(out, other.address());
  out.send(is_linked ? link_record : unlink_record);
  return true;
}

void rank_proxy::lose(const peer_link& link) {
  break_links(link);
  end(make_error(link.refusal()));
}

void rank_proxy::break_links(const peer_link& link) {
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
