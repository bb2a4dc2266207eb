#include "scheduler/holdback.hpp"

#include <algorithm>
#include <caf/scheduled_actor.hpp>
#include <thread>

#include "caf/arrived_message.hpp"
#include "odeon/actors/detail/caf/watched_actor.hpp"
#include "odeon/qos/detail/engine/frame_marks.hpp"
#include "scheduler/scheduler.hpp"

namespace odeon::detail {
namespace {

constexpr duration first_review = std::chrono::microseconds{100};
constexpr duration rarest_review = std::chrono::milliseconds{50};

caf::scheduled_actor& actor_in(const caf::strong_actor_ptr& handle) {
  return *static_cast<caf::scheduled_actor*>(handle->get());
}

}  // namespace

void holdback::hold_sender(peer_link& link) {
  worker* const thread = worker::current(owner_);
  if (thread != nullptr && thread->running_actor() != nullptr) {
    hold(*thread->running_actor(), link);
    thread->end_turn();
  } else if (!this_context().called_back) {
    const recorded stall{owner_.recording, [&] { return stall_on(link.rank()); }};
    // It may hold the peer's credit, so it gets the same relief as an actor that does.
    while (!link.credit().has_room() && !owner_.is_stopping() && !link.flow.relieve(owner_.now()))
      if (!owner_.poll_network()) std::this_thread::sleep_for(std::chrono::microseconds{50});
  }
}

void holdback::hold(caf::scheduled_actor& actor, peer_link& link) {
  {
    const std::lock_guard guard{lock_};
    if (open_) return;
    entry& held = held_[actor.id()];
    held_count_.store(held_.size(), std::memory_order_relaxed);
    if (std::ranges::count(held.full_links, &link) != 0) return;
    held.actor = actor.ctrl();
    held.full_links.push_back(&link);
  }
  link.flow.when_room([this, id = actor.id(), &link] { release(id, link); });
}

void holdback::release(caf::actor_id id, peer_link& link) {
  decltype(held_)::node_type freed;  // Outlives the lock: it may end the actor.
  const std::lock_guard guard{lock_};
  const auto found = held_.find(id);
  if (found == held_.end()) return;
  std::erase(found->second.full_links, &link);
  if (!found->second.full_links.empty()) return;
  unpark(found->second);
  freed = held_.extract(found);
  held_count_.store(held_.size(), std::memory_order_relaxed);
}

bool holdback::park(caf::scheduled_actor& actor) {
  const std::lock_guard guard{lock_};
  const auto found = held_.find(actor.id());
  if (found == held_.end() || deserves_relief(found->second)) return false;
  if (has_any_flag(actor, actor_flags::watched)) dynamic_cast<watched_actor&>(actor).held_back();
  found->second.parked = true;
  ++parked_count_;
  review_interval_ = first_review;
  plan_review();
  return true;
}

bool holdback::deserves_relief(const entry& held) const {
  const time_point now = owner_.now();
  return holds_credit(actor_in(held.actor)) &&
         std::ranges::all_of(held.full_links,
                             [&](peer_link* link) { return link->flow.relieve(now); });
}

void holdback::unpark(entry& held) {
  if (!std::exchange(held.parked, false)) return;
  --parked_count_;
  owner_.requeue(&actor_in(held.actor));
}

void holdback::plan_review() {
  const time_point due = owner_.now() + review_interval_;
  if (due >= next_review_) return;
  next_review_ = due;
  owner_.timers().add(due, timer_use::upkeep, [this] { review(); });
}

void holdback::review() {
  // The peer may be held back by credit that is too little to have been sent unasked.
  for (peer_link* link : owner_.net().rank_links()) link->flow.return_credit();
  const std::lock_guard guard{lock_};
  if (owner_.now() < next_review_) return;  // A timer that an earlier one replaced.
  next_review_ = time_point::max();
  for (auto& [id, held] : held_)
    if (held.parked && deserves_relief(held)) unpark(held);
  review_interval_ = std::min(2 * review_interval_, rarest_review);
  if (parked() != 0) plan_review();
}

std::size_t holdback::count_relievable() {
  const std::lock_guard guard{lock_};
  return static_cast<std::size_t>(std::ranges::count_if(held_, [](const auto& each) {
    return each.second.parked && holds_credit(actor_in(each.second.actor));
  }));
}

void holdback::open() {
  decltype(held_) freed;
  const std::lock_guard guard{lock_};
  open_ = true;
  for (auto& [id, held] : held_) unpark(held);
  freed.swap(held_);
  held_count_.store(0, std::memory_order_relaxed);
}

}  // namespace odeon::detail
