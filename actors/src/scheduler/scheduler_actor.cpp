#include "scheduler/scheduler_actor.hpp"

#include <caf/event_based_actor.hpp>
#include <caf/send.hpp>

#include "caf/boxed_callback.hpp"
#include "scheduler/scheduler.hpp"

namespace odeon::detail {

struct lost_rank {
  int rank;
  std::shared_ptr<const error> cause;
};

}  // namespace odeon::detail

CAF_ALLOW_UNSAFE_MESSAGE_TYPE(odeon::detail::lost_rank)

namespace odeon::detail {

scheduler_actor::scheduler_actor(scheduler& owner)
    : owner_{owner}, actor_{owner.system(), "scheduler", {[this](const parked_actor&) {
                              // Pairs with a sleeper's last look, as `sleep_control` describes.
                              woken_.fetch_add(1);
                              owner_.sleepers().wake_watcher();
                            }}} {}

void scheduler_actor::start(handlers above) {
  // An exception would end the actor, and a job that serves clients would go on without it.
  const auto or_fail = [this](auto&& work) {
    if (const result<> done = attempt<void>(work); !done) owner_.fail(done.error());
  };
  actor_.become({[this, or_fail](const lost_rank& lost) {
                   or_fail([&] { owner_.net().cut_off(lost.rank, *lost.cause); });
                 },
                 [or_fail](const boxed_callback& handed) { or_fail(*handed.work); },
                 [or_fail, drain = std::move(above.drain)](caf::flush_atom) { or_fail(drain); },
                 [or_fail, inspect = std::move(above.inspect)](caf::get_atom) {
                   statistics found;
                   or_fail([&] { found = inspect(); });
                   return found;
                 },
                 [this](caf::close_atom) { owner_.stop(); }});

  // A program asks through `rt.scheduler()`, whose behavior it may replace.
  persona& face = owner_.own_persona();
  auto* const self = caf::actor_cast<caf::event_based_actor*>(face.actor());
  face.become({[this, self](caf::get_atom ask) { self->delegate(actor_.handle(), ask); },
               [this, self](caf::flush_atom ask) { self->delegate(actor_.handle(), ask); }});
}

void scheduler_actor::send(auto&& message) const {
  // A message with no sender would need a relay to follow it.
  caf::send_as(actor_.handle(), actor_.handle(), std::forward<decltype(message)>(message));
}

void scheduler_actor::lose(int rank, const error& cause) const {
  send(lost_rank{rank, std::make_shared<const error>(cause)});
}

void scheduler_actor::run(callback work) const {
  send(boxed_callback{std::make_shared<callback>(std::move(work))});
}

void scheduler_actor::shut_down() const {
  send(caf::close_atom_v);
}

void scheduler_actor::serve() {
  if (std::exchange(is_in_turn_, true)) return;
  if (!actor_.run_turn()) served_.fetch_add(1);
  is_in_turn_ = false;
}

}  // namespace odeon::detail
