// The part of `actor_rank` that ends a rank: its last work, its actors, and closing.

#include <caf/actor_registry.hpp>

#include "delivery/switchboard.hpp"
#include "odeon/actors/detail/actor_rank.hpp"
#include "odeon/actors/errors.hpp"
#include "remote/directory.hpp"
#include "remote/request_desk.hpp"
#include "scheduling/actor_failures.hpp"
#include "scheduling/scheduler.hpp"

namespace odeon::detail {

void actor_rank::begin_finishing(time_point horizon) {
  scheduler_->enter(job_phase::finishing);
  timers().set_horizon(horizon);
}

void actor_rank::describe_activity(std::vector<std::string>& busy) {
  scheduler_->describe_activity(busy);
}

std::vector<std::string> actor_rank::describe_leftovers() const {
  std::vector<std::string> left;
  board_->bulk().describe_waits(left, true);
  for (std::string& each : left) each += ", which nobody receives";
  board_->tags().describe_leftovers(left);
  scheduler_->describe_leftovers(left);
  return left;
}

void actor_rank::begin_dismissing() {
  scheduler_->enter(job_phase::dismissing);
  scheduler_->run_exit_handlers(false);
}

bool actor_rank::is_dismissing() const noexcept {
  return scheduler_->phase() == job_phase::dismissing;
}

bool actor_rank::has_exit_handlers() const {
  return scheduler_->census().has_any(handles_exit);
}

void actor_rank::dismiss_exit_handlers() {
  scheduler_->run_exit_handlers(true);
  scheduler_->census().dismiss([](caf::local_actor& actor) {
    report_if_blocking_actor_skips(actor);
    return handles_exit(actor);
  });
}

std::size_t actor_rank::dismiss_actors() {
  begin_dismissing();
  // An actor may need a delayed message in order to quit.
  timers().set_horizon(time_point::max());
  scheduler_->held_back().open();
  // No worker has seen a scoped actor, or one that has not had a message yet.
  for (const caf::strong_actor_ptr& each : directory_->exported_actors())
    scheduler_->census().add(*each->get());
  for (const auto& [name, each] : scheduler_->system().registry().named_actors())
    scheduler_->census().add(*each->get());
  scheduler_->census().dismiss([](caf::local_actor&) { return true; });
  return scheduler_->system().registry().running();
}

std::string actor_rank::describe_actors() const {
  return scheduler_->census().describe(scheduler_->system().registry().running());
}

void actor_rank::close() {
  net_.expect_departures();
  scheduler_->stop();
  scheduler_->dismiss_visitors();
  // What they look at is destroyed before the last persona is.
  scheduler_->drop_idleness_watches();
  if (net_.transfers().ended() != net_.transfers().begun()) {
    // Only closing makes the fabric give their memory back, before the tasks that own it unwind.
    net_.endpoint().close();
    const callback_scope inside{this_context(), nullptr};
    net_.poll();
  }
  board_->close();
  scheduler_->clock_for_actors().cancel_all();
  fail_pending();
  {
    // Tasks hear of it and unwind. One that will not is destroyed with the master.
    const std::uint64_t most_turns = 64 + master_->core().queued() / 16;
    context& thread =
        scheduler_->embedded() ? this_context() : scheduler_->workers().front()->thread();
    const context_scope holder{thread};
    if (!master_->core().held_by(thread)) {
      master_->core().lock();
      master_->core().enter();
    }
    for (std::uint64_t turn = 0; turn < most_turns && master_->core().has_work(); ++turn)
      master_->core().take_turn(thread);
    master_->core().leave();
    master_->core().close();
  }
  dismiss_actors();
  directory_->close();
  scheduler_->detached().close();
  scheduler_->run_leftovers();
  scheduler_->close_threads();
  // Its tasks may post to the master as they are destroyed.
  scheduler_->own_persona().core().close();
  scheduler_->unanswered().close();
  fail_pending();
}

void actor_rank::fail_pending() {
  const error cause{errc::shutdown, "the runtime closed first"};
  for (peer_link* link : net_.rank_links()) {
    link->flow.drop_waiters();
    link->pending.fail_all(cause);
  }
  requests_->fail_all(make_error(cause));
}

}  // namespace odeon::detail
