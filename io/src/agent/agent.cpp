#include "agent/agent.hpp"

#include <caf/actor_system.hpp>
#include <caf/event_based_actor.hpp>

#include "agent/consult.hpp"
#include "agent/round.hpp"
#include "move/aggregator.hpp"
#include "odeon/actors/in_actor.hpp"
#include "odeon/fabric/in_quotes.hpp"
#include "odeon/runtime/runtime.hpp"
#include "storage/files.hpp"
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
    state->end(file_is_closed());
    forget_closer();
    done(state->failure_of(operation(), cause));
  }
  [[nodiscard]] const char* operation() const noexcept { return wanted.is_new ? "create" : "open"; }
  void forget_closer() const {
    if (const auto closers = state->who().closers.lock(); closers && closer)
      closers->remove(*closer);
  }

  std::shared_ptr<file_state> state;
  opening wanted;
  completion<file_core> done;
  std::optional<odeon::detail::closer_list::key> closer{};
  /// Of the call that the file's collectives serve.
  std::shared_ptr<const odeon::detail::call_name> name{};
};

void agent::launch(const team& ranks, opening wanted, completion<file_core> done) {
  const odeon::detail::io_support support{ranks};
  odeon::detail::actor_rank& host = support.host();
  wanted.options.storage = &choose_storage(wanted.options.storage, support.gate());
  const auto state = std::make_shared<file_state>(
      file_state::identity{wanted.path, &host.engine(), host.rank(), ranks.rank() == 0,
                           wanted.is_new || wanted.options.append, support.closers()});
  const auto given = std::make_shared<birth>(birth{state, std::move(wanted), std::move(done)});
  if (given->wanted.is_closed_at_end)
    given->closer = support.closers()->add([state] { return close_at_end(state); });
  const auto ended = [support, state](const result<>& outcome) {
    if (!outcome && !odeon::detail::is_departure(outcome.error()))
      support.fail(state->failure_of("work", outcome.error()));
  };
  given->name = std::make_shared<odeon::detail::call_name>([state, first = given->operation()] {
    const char* const current = state->current_operation();
    return state->describe(current != nullptr ? current : first);
  });
  odeon::detail::io_support::name_next_collective(ranks, given->name);
  // A team of its own keeps the file's collectives apart from the program's.
  ranks.split(
      0, ranks.rank(), on(host.master(), [&host, given, ended](const result<team>& own) {
        if (!own) return given->fail(own.error());
        host.face().system().spawn([given, ended, ranks = *own](caf::event_based_actor* self) {
          odeon::detail::launch_in_actor(*self, odeon::detail::drive(live(given, ranks), ended));
        });
      }));
}

agent::agent(const std::shared_ptr<file_state>& state, const team& ranks, const opening& wanted)
    : here_{state, ranks},
      may_stay_durable_{wanted.options.stay_durable},
      is_durable_{may_stay_durable_ && !wanted.is_new} {}

agent::~agent() {
  here_.state->end(odeon::detail::ended_early());
}

task<> agent::live(std::shared_ptr<birth> given, team ranks) {
  odeon::detail::io_support::name_collectives(ranks, given->name);
  agent self{given->state, ranks, given->wanted};
  future<> opened = start(open_file(self.here_, given->wanted));
  if (const result<> outcome = co_await opened.result(); !outcome) {
    co_await self.release();
    co_return given->fail(outcome.error());
  }
  start_aggregator(self.here_);
  given->done(file_core{given->state});
  while (!self.is_released_) {
    const std::unique_ptr<command> next = co_await given->state->next_command();
    const result<> outcome = co_await next->run(self);
    if (!outcome) self.reported_ = outcome.error();
  }
  given->forget_closer();
}

task<> agent::close_at_end(std::shared_ptr<file_state> state) {
  auto made = odeon::detail::make_future<void>();
  state->begin_closing();
  state->post_round("close", nullptr, nullptr, std::move(made.second),
                    [](agent& self, harvest& work) { return self.close_unattended(work); });
  const result<> closed = co_await made.first.result();
  // The program's own `close` may have been under way.
  if (closed || closed.error().code() == errc::shutdown) co_return;
  throw error{closed.error().code(),
              fmt::format("at the end of the job: {}", closed.error().what())};
}

task<> agent::close_unattended(harvest& work) {
  co_await await_round();
  // Nobody could use a failed read without hearing of it, and `file_state` reports the refusals.
  unreported_ = {};
  bool has_changes = here_.has_unflushed_changes || has_written_alone_;
  // The program's buffers may be gone.
  for (const auto& [id, each] : work.batches) {
    each->drop_reads();
    each->read->land(here_.state->failure_of("read", odeon::detail::ended_early()));
    has_changes |= each->has_writes();
  }
  work.refusal = loans_.check_at_end(work);

  const future<> closing = start(close(work));
  const result<> closed = co_await closing.result();
  if (closed) co_return;
  const error& cause = closed.error();
  const bool is_loss = cause.code() == errc::peer_lost;
  const bool is_known = reported_ && reported_->code() == cause.code() &&
                        (is_loss || std::string_view{reported_->what()}.ends_with(cause.what()));
  if (!is_known && (has_changes || !is_loss)) throw error{cause};
}

task<> agent::await_round() {
  if (!moving_) co_return;
  const future<fault> last = *std::exchange(moving_, std::nullopt);
  const fault trouble = co_await last;
  if (!trouble.is_fatal) unreported_.add(trouble);
}

task<fault> agent::begin_round(joint_call& own, harvest& work) {
  co_await await_round();
  own.trouble = std::exchange(unreported_, {});
  const fault lent = co_await loans_.take_on(work);
  own.trouble.add(lent);
  auto next = std::make_unique<round>(here_, std::move(work));
  const fault trouble = co_await next->plan(own);
  if (!trouble.is_fatal) moving_ = start(move_and_free(std::move(next)));
  co_return trouble;
}

task<> agent::synchronize(const dataset* only, harvest& work) {
  joint_call own{only != nullptr ? fmt::format("synchronize({})", fabric::in_quotes(only->name))
                                 : "synchronize()"};
  const fault trouble = co_await begin_round(own, work);
  if (!trouble) co_return;
  // An exception may unwind what owns the borrowed buffers.
  co_await await_round();
  loans_.give_back();
  throw trouble.as_error();
}

task<fault> agent::commit(bool is_durable, fault own) {
  const auto phase = here_.support.phase("committing");
  is_durable |= is_durable_;
  is_durable_ = is_durable && may_stay_durable_;
  if (here_.file && !here_.owner) {
    auto complete = [file = here_.file, is_durable] { complete_writes(*file, is_durable); };
    const future<> completed = here_.on_disk(disk_lane::data, std::move(complete));
    if (const result<> outcome = co_await completed.result(); !outcome)
      own.add(fault_of(on_rank(here_.rank(), outcome.error()), true));
  }
  const fault trouble = co_await here_.spread(here_.talk, own);
  if (trouble) co_return trouble;
  const auto work = [is_durable](metadata_owner& owner) {
    owner.commit(is_durable);
    return true;
  };
  co_await consult<bool>(here_, work, true);
  here_.has_unflushed_changes = has_written_alone_ = false;
  co_return fault{};
}

task<fault> agent::commit_round(joint_call& own, bool is_durable, harvest& work) {
  fault trouble = co_await begin_round(own, work);
  co_await await_round();
  const fault lent = loans_.give_back();
  trouble.add(std::exchange(unreported_, {}));
  trouble.add(here_.failure);
  if (trouble.is_fatal || !here_.state->who().is_writable) co_return trouble;
  try {
    task<fault> begun = commit(is_durable, lent);
    const fault committing = co_await std::move(begun);
    trouble.add(committing);
  } catch (const error& cause) {
    trouble.add(fault_of(cause, true));
  }
  here_.note(trouble);
  co_return trouble;
}

task<> agent::flush(bool is_durable, harvest& work) {
  joint_call own{is_durable ? "flush(durable)" : "flush()"};
  const fault trouble = co_await commit_round(own, is_durable, work);
  if (trouble) throw trouble.as_error();
}

task<> agent::close(harvest& work) {
  joint_call own{.call = "close()", .closes = true};
  const fault trouble = co_await commit_round(own, false, work);
  co_await release();
  if (trouble) throw trouble.as_error();
}

task<> agent::release() {
  // Ranks that are lost, or have made another call, do not come.
  const bool all_come = !here_.ending;
  co_await stop_aggregator(here_);
  co_await release_file(here_);
  // After this, any rank may open the file again.
  if (all_come) static_cast<void>(co_await here_.talk.barrier().result());
  is_released_ = true;
  here_.state->end(file_is_closed());
}

task<> agent::move_alone(dataset& target, std::shared_ptr<const batch> work) {
  co_await await_round();
  fault trouble = here_.failure;
  has_written_alone_ |= !work->writes().empty();
  if (!trouble) trouble = co_await detail::move_alone(here_, target, work);
  if (trouble) throw trouble.as_error();
}

}  // namespace odeon::io::detail
