#include "agent/agent.hpp"

#include <caf/actor_system.hpp>
#include <caf/event_based_actor.hpp>

#include "agent/consult.hpp"
#include "agent/round.hpp"
#include "odeon/actors/in_actor.hpp"
#include "odeon/fabric/in_quotes.hpp"
#include "odeon/runtime/runtime.hpp"
#include "storage/gated_storage.hpp"

namespace odeon::io::detail {
namespace {

task<fault> move_and_free(std::unique_ptr<round> planned) {
  const fault trouble = co_await planned->move();
  planned.reset();
  co_return trouble;
}

}  // namespace

struct agent::birth {
  void fail(const error& cause) {
    done(state->failure_of(wanted.is_new ? "create" : "open", cause));
  }

  std::shared_ptr<file_state> state;
  opening wanted;
  completion<file_core> done;
};

void agent::launch(const team& ranks, opening wanted, completion<file_core> done) {
  const odeon::detail::io_support support{ranks};
  odeon::detail::node& host = support.host();
  wanted.options.storage = &choose_storage(wanted.options.storage, support.gate());
  auto state = std::make_shared<file_state>(
      file_state::identity{wanted.path, &host.engine(), host.rank(), ranks.rank() == 0,
                           wanted.is_new || wanted.options.append});
  const auto given =
      std::make_shared<birth>(birth{std::move(state), std::move(wanted), std::move(done)});
  // A team of its own keeps the file's collectives apart from the program's.
  ranks.split(0, ranks.rank(), on(host.master(), [&host, given](const result<team>& own) {
                if (!own) return given->fail(own.error());
                host.face().system().spawn([given, ranks = *own](caf::event_based_actor* self) {
                  odeon::detail::launch_in_actor(
                      *self, odeon::detail::drive(live(given, ranks), [](const result<>&) {}));
                });
              }));
}

agent::agent(const std::shared_ptr<file_state>& state, const team& ranks, const opening& wanted)
    : here_{state, ranks},
      may_stay_durable_{wanted.options.stay_durable},
      is_durable_{may_stay_durable_ && !wanted.is_new} {}

agent::~agent() {
  if (is_released_) return;
  const file_state& state = *here_.state;
  const odeon::detail::disk_gate* const gate = here_.support.gate();
  if (!here_.failure && (gate == nullptr || !gate->is_dead) &&
      ((here_.has_unflushed_changes && here_.books) || has_written_alone_ ||
       state.has_waiting_writes()))
    fmt::print(stderr, "odeon: rank {}: {} was not closed, and keeps only what was flushed\n",
               here_.rank(), fabric::in_quotes(state.who().path.native()));
  here_.state->end(odeon::detail::ended_early());
}

task<> agent::live(std::shared_ptr<birth> given, team ranks) {
  agent self{given->state, ranks, given->wanted};
  future<> opened = start(open_file(self.here_, given->wanted));
  if (const result<> outcome = co_await opened.result(); !outcome) {
    co_await self.release(outcome.error());
    co_return given->fail(outcome.error());
  }
  if (self.here_.books) self.errands_ = self.here_.beside(self.here_.serve_errands());
  given->done(file_core{given->state});
  while (!self.is_released_) {
    const std::unique_ptr<command> next = co_await given->state->next_command();
    co_await next->run(self);
  }
}

task<> agent::await_round() {
  if (!moving_) co_return;
  const future<fault> last = *std::exchange(moving_, std::nullopt);
  const fault trouble = co_await last;
  if (!trouble.is_fatal) unreported_.add(trouble);
}

task<fault> agent::begin_round(accord& own, harvest& work) {
  co_await await_round();
  own.trouble = std::exchange(unreported_, {});
  auto next = std::make_unique<round>(here_, std::move(work));
  const fault trouble = co_await next->plan(own);
  if (!trouble.is_fatal) moving_ = start(move_and_free(std::move(next)));
  co_return trouble;
}

task<> agent::synchronize(const dataset* only, harvest& work) {
  accord own{only != nullptr ? fmt::format("synchronize({})", fabric::in_quotes(only->name))
                             : "synchronize()"};
  const fault trouble = co_await begin_round(own, work);
  if (!trouble) co_return;
  // An exception may unwind what owns the borrowed buffers.
  co_await await_round();
  throw trouble.as_error();
}

task<fault> agent::commit(bool is_durable) {
  const auto phase = here_.support.phase("committing");
  is_durable |= is_durable_;
  is_durable_ = is_durable && may_stay_durable_;
  if (is_durable) {
    fault own;
    if (!here_.books) {
      const future<> synced = here_.on_disk(disk_lane::data, [file = here_.file] { file->sync(); });
      if (const result<> outcome = co_await synced.result(); !outcome)
        own = fault_of(on_rank(here_.rank(), outcome.error()), true);
    }
    const fault trouble = co_await here_.spread(here_.talk, own);
    if (trouble) co_return trouble;
  }
  const auto work = [is_durable](keeper& books) {
    books.commit(is_durable);
    return true;
  };
  co_await consult<bool>(here_, work, true);
  here_.has_unflushed_changes = has_written_alone_ = false;
  co_return fault{};
}

task<fault> agent::commit_round(accord& own, bool is_durable, harvest& work) {
  fault trouble = co_await begin_round(own, work);
  co_await await_round();
  trouble.add(std::exchange(unreported_, {}));
  trouble.add(here_.failure);
  if (trouble.is_fatal || !here_.state->who().is_writable) co_return trouble;
  try {
    const fault committing = co_await commit(is_durable);
    trouble.add(committing);
  } catch (const error& cause) {
    trouble.add(fault_of(cause, true));
  }
  here_.note(trouble);
  co_return trouble;
}

task<> agent::flush(bool is_durable, harvest& work) {
  accord own{is_durable ? "flush(durable)" : "flush()"};
  const fault trouble = co_await commit_round(own, is_durable, work);
  if (trouble) throw trouble.as_error();
}

task<> agent::close(harvest& work) {
  accord own{.call = "close()", .closes = true};
  const fault trouble = co_await commit_round(own, false, work);
  const error reason{errc::shutdown, "the file is closed"};
  co_await release(reason);
  if (trouble) throw trouble.as_error();
}

task<> agent::release(const error& reason) {
  // Ranks that are lost, or have made another call, do not come.
  const bool all_come = !here_.post.ending();
  here_.post.shut(reason);
  co_await errands_;
  co_await release_file(here_);
  // After this, any rank may open the file again.
  if (all_come) static_cast<void>(co_await here_.talk.barrier().result());
  is_released_ = true;
  here_.state->end(reason);
}

task<> agent::move_alone(dataset& target, std::shared_ptr<const batch> work) {
  co_await await_round();
  fault trouble = here_.failure;
  has_written_alone_ |= !work->writes().empty();
  if (!trouble) trouble = co_await detail::move_alone(here_, target, work);
  if (trouble) throw trouble.as_error();
}

}  // namespace odeon::io::detail
