#include "agent/round.hpp"

#include <algorithm>

#include "move/aggregator.hpp"
#include "move/planning.hpp"

namespace odeon::io::detail {
namespace {

/// Gives a fatal fault in place of an exception.
task<fault> aborting(site& here, task<fault> work) {
  try {
    const fault trouble = co_await std::move(work);
    here.note(trouble);
    co_return trouble;
  } catch (...) {
    here.abort(odeon::detail::to_error(std::current_exception()));
  }
  co_return here.failure;
}

bool reaches_past(const dims& reach, const dims& shape) {
  return !reach.empty() && !std::ranges::equal(reach, shape, std::less_equal{});
}

task<fault> plan_and_run(site& here, dataset& target, const std::shared_ptr<const batch>& work) {
  const auto phase = here.support.phase("moving data alone");
  const auto plan = std::make_shared<stage>();
  plan->what = work->reads().empty() ? stage::kind::writes : stage::kind::reads;
  plan->is_alone = true;
  dims shape = here.state->shape_of(target);
  cover(shape, work->reads().reach());
  cover(shape, work->writes().reach());
  add_share(*plan, target, shape, work, here.limits);
  const fault trouble = co_await complete_plan(here, *plan);
  if (trouble) co_return trouble;
  future<fault> moved = run_stage(here, plan);
  co_return co_await std::move(moved);
}

}  // namespace

task<fault> round::plan(joint_call& own) {
  const auto phase = here_.support.phase("planning");
  const fault trouble = co_await aborting(here_, plan_stages(own));
  if (trouble.is_fatal) {
    land_writes(trouble);
    land_reads(trouble);
  }
  co_return trouble;
}

void round::state_demands(joint_call& own) const {
  own.moves_data = true;
  own.trouble.add(taken_.refusal);
  for (const auto& [id, work] : taken_.batches) {
    demand& wanted = own.demands[id];
    wanted = {here_.state->shape_of(here_.state->find(id)), work->reads().reach(),
              !work->same().empty(), !work->writes().empty()};
    cover(wanted.shape, work->same().reach());
    cover(wanted.shape, work->writes().reach());
  }
}

fault round::check_reads(std::map<std::uint32_t, demand>& demands) {
  fault first;
  for (const auto& [id, wanted] : demands) {
    const dataset& target = here_.state->find(id);
    if (wanted.shape.size() != target.facts.shape.size())
      odeon::detail::reader::reject("ranks differ in a dataset's axes");
    if (!reaches_past(wanted.read_reach, wanted.shape)) continue;
    const error cause = about_dataset(
        target.name, {errc::out_of_bounds,
                      fmt::format("reads need the shape {}, but it has {}",
                                  to_string({wanted.read_reach}), to_string({wanted.shape}))});
    first.add(fault_of(cause, false));
    const auto own = taken_.batches.find(id);
    if (own == taken_.batches.end() || !reaches_past(own->second->reads().reach(), wanted.shape))
      continue;
    own->second->drop_reads();
    own->second->read->land(here_.state->failure_of("read", cause));
  }
  return first;
}

task<fault> round::plan_stages(joint_call& own) {
  state_demands(own);
  joint_call all = co_await agree(here_, own);
  if (all.trouble.is_fatal) co_return all.trouble;
  all.trouble.add(check_reads(all.demands));
  for (const stage::kind what : {stage::kind::same, stage::kind::writes, stage::kind::reads}) {
    const fault trouble = co_await plan_stage(what, all.demands);
    if (trouble.is_fatal) co_return trouble;
    if (trouble) land_reads(trouble);
    all.trouble.add(trouble);
  }
  for (const auto& [id, wanted] : all.demands)
    here_.state->grow(here_.state->find(id), wanted.shape);
  co_return all.trouble;
}

task<fault> round::plan_stage(stage::kind what, const std::map<std::uint32_t, demand>& demands) {
  const auto next = std::make_shared<stage>();
  next->what = what;
  for (const auto& [id, wanted] : demands) {
    const bool takes_part = what == stage::kind::same     ? wanted.has_same
                            : what == stage::kind::writes ? wanted.has_writes
                                                          : !wanted.read_reach.empty();
    if (!takes_part) continue;
    std::shared_ptr<batch>& work = taken_.batches[id];
    if (!work) work = std::make_shared<batch>();
    add_share(*next, here_.state->find(id), wanted.shape, work, here_.limits);
    next->shares.back().knows_unwritten = what == stage::kind::same || !wanted.has_same;
  }
  if (next->shares.empty()) co_return fault{};
  here_.has_unflushed_changes |= what != stage::kind::reads;
  const fault trouble = co_await complete_plan(here_, *next);
  if (!trouble) stages_.push_back(next);
  co_return trouble;
}

task<fault> round::move() {
  const auto phase = here_.support.phase("moving data");
  const fault trouble = co_await aborting(here_, move_stages());
  land_writes(trouble);
  land_reads(trouble);
  co_return trouble;
}

task<fault> round::move_stages() {
  for (const std::shared_ptr<const stage>& each : stages_) {
    if (each->what == stage::kind::reads) land_writes({});
    future<fault> moved = run_stage(here_, each);
    const fault own = co_await std::move(moved);
    const fault trouble = co_await here_.spread(here_.moves, own);
    if (trouble) co_return trouble;
  }
  co_return fault{};
}

void round::land_writes(const fault& trouble) const {
  for (const auto& [id, work] : taken_.batches)
    work->written->land(trouble ? here_.state->failure_of("write", trouble.as_error())
                                : result<>{});
}

void round::land_reads(const fault& trouble) const {
  for (const auto& [id, work] : taken_.batches)
    work->read->land(trouble ? here_.state->failure_of("read", trouble.as_error()) : result<>{});
}

task<fault> move_alone(site& here, dataset& target, const std::shared_ptr<const batch>& work) {
  return aborting(here, plan_and_run(here, target, work));
}

}  // namespace odeon::io::detail
