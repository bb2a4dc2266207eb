#include "collectives/waves.hpp"

#include "collectives/team_table.hpp"

namespace odeon::detail {

future<agreement::decision> waves::regroup(bool objects) {
  auto [agreed, done] = make_future<agreement::decision>();
  const auto then = [this, done = std::make_shared<decltype(done)>(std::move(done))](
                        const agreement::decision& outcome) {
    core_ = core_->table().without_lost(core_, outcome);
    left_out_.insert(left_out_.end(), outcome.lost.begin(), outcome.lost.end());
    (*done)(outcome);
  };
  core_->table().agreements().propose(
      *core_,
      std::make_shared<agreement_table::request>(agreement_table::request{nullptr, objects, then}));
  return std::move(agreed);
}

task<> waves::complete(std::function<task<>()> attempt) {
  if (!core_->table().host().net().settings().survives) co_return co_await attempt();
  for (bool again = true; again;) {
    const future<> tried = start(attempt());
    const result<> outcome = co_await tried.result();
    const agreement::decision agreed = co_await regroup(is_loss(outcome));
    again = agreed.objected;
  }
}

bool waves::is_loss(const result<>& outcome) {
  if (!outcome && outcome.error().code() != errc::peer_lost) throw error{outcome.error()};
  return !outcome;
}

}  // namespace odeon::detail
