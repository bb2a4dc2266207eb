#include "odeon/actors/detail/rank/rank_ending.hpp"

#include <caf/actor_registry.hpp>

#include "caf/actor_failures.hpp"
#include "odeon/actors/detail/rank/actor_rank.hpp"
#include "remote/directory.hpp"
#include "scheduler/scheduler.hpp"
#include "transfers/channel_router.hpp"

namespace odeon::detail {

void rank_ending::begin_finishing(time_point horizon) {
  rank_.pool().actors().enter(job_phase::finishing);
  rank_.timers().set_horizon(horizon);
}

void rank_ending::describe_activity(std::vector<std::string>& busy) {
  rank_.pool().idle().describe_activity(busy);
}

std::vector<std::string> rank_ending::describe_leftovers() const {
  std::vector<std::string> left;
  rank_.router().bulk().describe_waits(left, true);
  for (std::string& each : left) each += ", which nobody receives";
  rank_.router().tags().describe_leftovers(left);
  rank_.pool().idle().describe_leftovers(left);
  return left;
}

void rank_ending::begin_dismissing() {
  rank_.pool().actors().enter(job_phase::dismissing);
  rank_.pool().actors().run_exit_handlers(false);
}

bool rank_ending::is_dismissing() const noexcept {
  return rank_.pool().actors().phase() == job_phase::dismissing;
}

bool rank_ending::has_exit_handlers() const {
  return rank_.pool().actors().census().has_any(handles_exit);
}

void rank_ending::dismiss_exit_handlers() {
  rank_.pool().actors().run_exit_handlers(true);
  rank_.pool().actors().census().dismiss(
      [](caf::local_actor& actor) {
        report_if_blocking_actor_skips(actor);
        return handles_exit(actor);
      },
      true);
}

std::size_t rank_ending::dismiss_actors() {
  begin_dismissing();
  // An actor may need a delayed message in order to quit.
  rank_.timers().set_horizon(time_point::max());
  rank_.pool().held_back().open();
  // No worker has seen a scoped actor, or one that has not had a message yet.
  for (const caf::strong_actor_ptr& each : rank_.directory_->exported_actors())
    rank_.pool().actors().census().add(*each->get());
  for (const auto& [name, each] : rank_.pool().system().registry().named_actors())
    rank_.pool().actors().census().add(*each->get());
  rank_.pool().actors().census().dismiss([](caf::local_actor&) { return true; });
  return rank_.pool().system().registry().running();
}

std::string rank_ending::describe_actors() const {
  return rank_.pool().actors().census().describe(rank_.pool().system().registry().running());
}

}  // namespace odeon::detail
