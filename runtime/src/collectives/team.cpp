#include "odeon/runtime/team.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>

#include "collectives/span_collective.hpp"
#include "collectives/team_table.hpp"
#include "odeon/personas/on.hpp"

namespace odeon {
namespace detail {
namespace {

/// A rank's colour and key, and the id that it offers for the team that it may lead.
using ballot = std::tuple<int, int, std::uint64_t>;

team_members count_ballots(const team_core& parent, const std::vector<ballot>& ballots) {
  const team_members& all = parent.members();
  if (std::ssize(ballots) != all.size) reader::reject("it has not heard from every rank once");
  const int own_color = std::get<0>(ballots[static_cast<std::size_t>(all.rank)]);
  if (own_color < 0) return {};

  std::vector<std::tuple<int, int, std::uint64_t>> joined;
  for (int rank = 0; const auto& [color, key, id] : ballots) {
    if (color == own_color) joined.emplace_back(key, rank, id);
    ++rank;
  }
  std::ranges::sort(joined);
  team_members members{.id = std::get<2>(joined.front())};
  for (const auto& [key, rank, id] : joined) {
    if (rank == all.rank) members.rank = members.size;
    members.world_ranks.push_back(parent.world_rank(rank));
    ++members.size;
  }
  return members;
}

/// Any thread. It keeps the calling thread's order with the team's collectives.
std::shared_ptr<agreement_table::request> put_forward(const std::shared_ptr<team_core>& team,
                                                      agreement_table::request wanted) {
  auto shared = std::make_shared<agreement_table::request>(std::move(wanted));
  const auto propose = [team, shared] { team->table().agreements().propose(*team, shared); };
  if (team->on_master()) {
    propose();
  } else {
    team->table().host().master().post(propose);
  }
  return shared;
}

/// A loss could fail a split on some members only, and the rest would wait for those in their new
/// teams. So they first agree that it has succeeded.
bool confirms_splits(const team_core& parent) {
  return parent.table().host().net().settings().survives && parent.members().size != 0;
}

/// The vote of a rank whose split has failed. It knows the outcome, and so waits for nobody: some
/// survivors may have given up before the split.
agreement_table::request veto(const team_core& parent) {
  agreement_table::request vote{nullptr, true, [](const agreement::decision&) {},
                                agreement_table::topic::split};
  // Any failure but a loss reaches every member, from one that did not call `split` as others did.
  vote.is_withdrawn = !parent.is_closed();
  return vote;
}

error failed_split(const agreement::decision& agreed) {
  if (agreed.lost.empty()) return {errc::peer_lost, "split: a rank of the team is lost"};
  return {errc::peer_lost, fmt::format("split: lost rank {}", agreed.lost.front())};
}

/// Makes the new team from the gathered ballots, on the master persona.
class split_receiver final : public receiver<std::vector<ballot>> {
 public:
  split_receiver(std::shared_ptr<team_core> parent, completion<team> done)
      : state_{std::make_shared<state>(std::move(parent), std::move(done))} {
    if (!confirms_splits(*state_->parent)) return;
    const auto then = [own = state_](const agreement::decision& agreed) {
      if (agreed.objected) own->ballots = failed_split(agreed);
      own->finish();
    };
    confirmation_ =
        put_forward(state_->parent, {"split", std::nullopt, then, agreement_table::topic::split});
  }

  void complete(result<std::vector<ballot>>&& ballots) noexcept override {
    const std::unique_ptr<split_receiver> self{this};
    state_->ballots = std::move(ballots);
    if (!confirmation_) return state_->finish();
    if (state_->ballots) {
      confirmation_->objects = false;
    } else {
      *confirmation_ = veto(*state_->parent);
      state_->finish();
    }
    state_->parent->table().agreements().advance(*state_->parent, agreement_table::topic::split);
  }

 private:
  struct state {
    state(std::shared_ptr<team_core> all, completion<team> waiting)
        : parent{std::move(all)}, done{std::move(waiting)} {}

    void finish() {
      if (!ballots) return done(ballots.error());
      done(attempt<team>(
          [&] { return team{parent->table().add(count_ballots(*parent, *ballots))}; }));
    }

    std::shared_ptr<team_core> parent;
    completion<team> done;
    result<std::vector<ballot>> ballots{std::vector<ballot>{}};
  };

  std::shared_ptr<state> state_;
  std::shared_ptr<agreement_table::request> confirmation_;
};

/// Takes the place of a collective that ended before it started.
class abstention final : public collective {
 public:
  explicit abstention(team_core& team) : collective{team, {collective_kind::barrier}} {
    status = gave_up(team.net().rank());
  }

  void finish() noexcept override {}
};

}  // namespace
}  // namespace detail

int team::rank() const noexcept {
  return core_->members().rank;
}

int team::size() const noexcept {
  return core_->members().size;
}

int team::world_rank(int member) const {
  if (member < 0 || member >= size())
    throw error{errc::invalid_argument,
                fmt::format("there is no rank {} in a team of {}", member, size())};
  return core_->world_rank(member);
}

std::uint64_t team::id() const noexcept {
  return core_->members().id;
}

void team::run(std::unique_ptr<detail::collective> side) const {
  core_->start(std::move(side));
}

detail::operation_info team::any_start::about() const noexcept {
  return {&self->core_->table().host().engine(), name_of(agreed.kind)};
}

void team::abstain() const {
  run(std::make_unique<detail::abstention>(*core_));
}

void team::span_start::operator()(detail::completion<void> done, bool) const {
  detail::team_core& core = *self->core_;
  switch (agreed.kind) {
    case kind::allreduce_into:
    case kind::reduce_into:
    case kind::reduce_scatter_into:
    case kind::reduce_scatterv_into:
      return core.start(make_reduction(core, std::move(done), std::move(call)));
    case kind::inclusive_scan_into:
    case kind::exclusive_scan_into:
      return core.start(make_scan(core, std::move(done), std::move(call)));
    case kind::broadcast_into:
      return core.start(make_broadcast(core, std::move(done), call));
    case kind::allgather_into:
    case kind::allgatherv_into:
      return core.start(make_allgather(core, std::move(done), call));
    default:
      return core.start(make_exchange(core, std::move(done), call));
  }
}

void team::split_start::operator()(detail::completion<team> done, bool) const {
  const detail::ballot mine{color, key, self->core_->table().draw_id()};
  detail::completion<std::vector<detail::ballot>> gathered{
      *new detail::split_receiver{self->core_, std::move(done)}};
  self->run(std::make_unique<detail::gathering<detail::ballot>>(*self->core_, std::move(gathered),
                                                                agreed, mine));
}

void team::shrink_start::operator()(detail::completion<team> done, bool) const {
  if (self->size() == 0) return done(error{errc::misuse, "shrink: this rank joined no team"});
  const auto then = [core = self->core_, done = std::make_shared<decltype(done)>(std::move(done))](
                        const detail::agreement::decision& agreed) {
    if (agreed.has_majority) return (*done)(team{core->table().without_lost(core, agreed)});
    (*done)(error{errc::peer_lost,
                  fmt::format("shrink: no more than half of the team's {} ranks are left",
                              core->members().size)});
  };
  detail::put_forward(self->core_, {"shrink", false, then});
}

detail::operation_info team::shrink_start::about() const noexcept {
  return {&self->core_->table().host().engine(), "shrink"};
}

void team::shrink_start::join_unheard() const {
  self->shrink(on(self->core_->table().host().master(), [](const result<team>&) {}));
}

bool team::has_every_living_rank() const {
  const std::set<int>& lost = core_->table().agreements().lost();
  auto accounted = size() + std::ssize(lost);
  for (int member = 0; member < size() && !lost.empty(); ++member)
    if (lost.contains(world_rank(member))) --accounted;
  return accounted == core_->table().host().net().settings().size;
}

detail::dist_table& team::dists() const {
  if (!core_->on_master()) throw error{errc::misuse, "a dist is made only on the master persona"};
  if (size() == 0) throw error{errc::misuse, "a dist needs a team, and this rank joined none"};
  return core_->table().dists();
}

}  // namespace odeon
