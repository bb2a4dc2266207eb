#include "remote/request_log.hpp"

#include <caf/abstract_actor.hpp>
#include <caf/make_message.hpp>
#include <mutex>
#include <vector>

#include "odeon/actors/errors.hpp"
#include "remote/rank_proxy.hpp"

namespace odeon::detail {

[[gnu::noinline]] void request_log::note_sent(const peer_link& link,
                                              const caf::mailbox_element& message) {
  // The answer to a request from another rank never passes through this one.
  if (!message.mid.is_request() || !message.sender || rank_proxy::from(*message.sender->get()))
    return;
  const std::lock_guard guard{lock_};
  if (link.is_lost()) throw link.refusal();
  if (open_.size() >= next_sweep_) {
    std::erase_if(open_, [](const auto& each) { return has_expired(each.second.sender); });
    next_sweep_ = 2 * open_.size() + 64;
  }
  open_.insert_or_assign(
      {message.sender->aid, message.mid.request_id().integer_value()},
      open_request{message.sender.get(), message.mid.response_id(), link.rank()});
}

[[gnu::noinline]] void request_log::note_arrived(caf::actor_id target,
                                                 const caf::mailbox_element& message) {
  if (message.mid.is_response()) forget(target, message.mid);
}

void request_log::forget(caf::actor_id sender, caf::message_id id) {
  const std::lock_guard guard{lock_};
  open_.erase({sender, id.request_id().integer_value()});
}

void request_log::answer_all(const peer_link& link) {
  std::vector<open_request> failed;
  {
    const std::lock_guard guard{lock_};
    std::erase_if(open_, [&](const auto& each) {
      if (each.second.rank == link.rank()) failed.push_back(each.second);
      return each.second.rank == link.rank();
    });
  }
  const caf::error reason = make_error(name_failure("request", link.rank(), link.refusal()));
  for (const open_request& each : failed)
    if (const caf::strong_actor_ptr sender = each.sender.lock())
      sender->enqueue(nullptr, each.answer, caf::make_message(reason), nullptr);
}

}  // namespace odeon::detail
