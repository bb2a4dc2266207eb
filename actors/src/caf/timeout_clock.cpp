#include "caf/timeout_clock.hpp"

#include <caf/group.hpp>
#include <caf/scheduled_actor.hpp>
#include <caf/sec.hpp>
#include <caf/system_messages.hpp>
#include <vector>

#include "caf/mailbox.hpp"

namespace odeon::detail {
namespace {

constexpr duration sweep_interval = std::chrono::milliseconds{2};

caf::mailbox_element_ptr timeout_message(caf::abstract_actor* self, caf::atom_value type,
                                         std::uint64_t id) {
  return caf::make_mailbox_element(self->ctrl(), caf::make_message_id(), {},
                                   caf::timeout_msg{type, id});
}

}  // namespace

void actor_clock::set(time_point due, const key& name, caf::strong_actor_ptr self,
                      caf::mailbox_element_ptr message) {
  const auto [actor, kind, detail] = name;
  const bool is_tick = kind == purpose::ordinary &&
                       detail == static_cast<std::uint64_t>(caf::stream_atom::get_value());
  cancel(name, name);
  const std::lock_guard guard{lock_};
  index_[name] = timers_.add(
      due, is_tick ? timer_use::stream : timer_use::delayed,
      [this, due, name, self = std::move(self), message = std::move(message)]() mutable {
        {
          const std::lock_guard firing{lock_};
          // The key may since have been set again, for another time.
          if (const auto found = index_.find(name);
              found != index_.end() && found->second.first == due)
            index_.erase(found);
          indexed_.store(index_.size(), std::memory_order_relaxed);
        }
        if (message->mid.is_response()) on_request_timeout(*self, message->mid);
        self->enqueue(std::move(message), nullptr);
      });
  indexed_.store(index_.size(), std::memory_order_relaxed);
}

void actor_clock::cancel(const key& first, const key& last) {
  if (indexed_.load(std::memory_order_relaxed) == 0) return;
  std::vector<timers::id> cancelled;
  {
    const std::lock_guard guard{lock_};
    auto next = index_.lower_bound(first);
    for (; next != index_.end() && next->first <= last; next = index_.erase(next))
      cancelled.push_back(next->second);
    indexed_.store(index_.size(), std::memory_order_relaxed);
  }
  for (const timers::id& timer : cancelled) timers_.cancel(timer);
}

void actor_clock::set_ordinary_timeout(time_point due, caf::abstract_actor* self,
                                       caf::atom_value type, std::uint64_t id) {
  set(due, {self->id(), purpose::ordinary, static_cast<std::uint64_t>(type)}, self->ctrl(),
      timeout_message(self, type, id));
}

void actor_clock::set_multi_timeout(time_point due, caf::abstract_actor* self, caf::atom_value type,
                                    std::uint64_t id) {
  set(due, {self->id(), purpose::multi, id}, self->ctrl(), timeout_message(self, type, id));
}

void actor_clock::set_request_timeout(time_point due, caf::abstract_actor* self,
                                      caf::message_id id) {
  using enum young_timeouts::outcome;
  // One that is due before the second sweep from now gets its timer at once.
  const time_point last_sweep =
      young_.is_in_use() ? last_sweep_.load(std::memory_order_relaxed) : now();
  const young_timeouts::outcome entered =
      due - last_sweep > 3 * sweep_interval ? young_.add(*self, id, due) : refused;
  if (entered == refused) set_request_timer(due, *self, id);
  if (entered == added_first) plan_sweep();
}

void actor_clock::plan_sweep() {
  const time_point start = now();
  last_sweep_.store(start, std::memory_order_relaxed);
  // As a delayed message, it keeps the job from ending or being taken for deadlocked.
  timers_.add(start + sweep_interval, timer_use::delayed, [this] {
    const bool has_more = young_.sweep([this](young_timeouts::entry& old) {
      caf::abstract_actor& actor = *old.actor->get();
      set_request_timer(old.due, actor, old.response);
      // Its end has found no timer to cancel.
      if (actor.getf(caf::abstract_actor::is_terminated_flag)) cancel_timeouts(&actor);
    });
    if (has_more) plan_sweep();
  });
}

void actor_clock::set_request_timer(time_point due, caf::abstract_actor& self, caf::message_id id) {
  set(due, {self.id(), purpose::request, id.request_id().integer_value()}, self.ctrl(),
      caf::make_mailbox_element(self.ctrl(), id, {}, caf::make_error(caf::sec::request_timeout)));
}

void actor_clock::cancel_ordinary_timeout(caf::abstract_actor* self, caf::atom_value type) {
  const key name{self->id(), purpose::ordinary, static_cast<std::uint64_t>(type)};
  cancel(name, name);
}

void actor_clock::cancel_request_timeout(caf::abstract_actor* self, caf::message_id id) {
  if (young_.remove(*self, id)) return;
  const key name{self->id(), purpose::request, id.request_id().integer_value()};
  cancel(name, name);
}

void actor_clock::cancel_timeouts(caf::abstract_actor* self) {
  cancel({self->id(), purpose::ordinary, 0}, {self->id(), purpose::request, ~std::uint64_t{0}});
}

void actor_clock::cancel_for_next_message(caf::scheduled_actor& actor) {
  if (const caf::message_id* awaited = awaited_response(actor)) {
    if (any_in_mailbox(actor, [&](const auto& message) { return message.mid == *awaited; }))
      cancel_request_timeout(&actor, *awaited);
  } else if (const caf::mailbox_element* next = actor.peek_at_next_mailbox_element();
             next != nullptr && next->mid.is_response()) {
    cancel_request_timeout(&actor, next->mid);
  }
}

void actor_clock::schedule_message(time_point due, caf::strong_actor_ptr receiver,
                                   caf::mailbox_element_ptr content) {
  timers_.add(due, timer_use::delayed,
              [receiver = std::move(receiver), content = std::move(content)]() mutable {
                receiver->enqueue(std::move(content), nullptr);
              });
}

void actor_clock::schedule_message(time_point due, caf::group target, caf::strong_actor_ptr sender,
                                   caf::message content) {
  timers_.add(due, timer_use::delayed,
              [target = std::move(target), sender = std::move(sender),
               content = std::move(content)]() mutable {
                target->eq_impl(caf::make_message_id(), std::move(sender), nullptr,
                                std::move(content));
              });
}

void actor_clock::cancel_all() {
  timers_.close();
  young_.close();
}

}  // namespace odeon::detail
