#include "odeon/runtime/team.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <tuple>

#include "life/rank.hpp"
#include "teams/team_table.hpp"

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

/// Makes the new team from the gathered ballots, on the master persona.
class split_receiver final : public receiver<std::vector<ballot>> {
 public:
  split_receiver(std::shared_ptr<team_core> parent, completion<team> done)
      : parent_{std::move(parent)}, done_{std::move(done)} {}

  void complete(result<std::vector<ballot>>&& ballots) noexcept override {
    const std::unique_ptr<split_receiver> self{this};
    if (!ballots) return done_(ballots.error());
    done_(attempt<team>([&] { return parent_->table().add(count_ballots(*parent_, *ballots)); }));
  }

 private:
  std::shared_ptr<team_core> parent_;
  completion<team> done_;
};

/// Takes the place of a collective that ended before it started.
class abstention final : public collective {
 public:
  explicit abstention(int rank) : collective{{collective_kind::barrier}} {
    status = error{errc::cancelled, fmt::format("rank {} gave up before it started", rank)};
  }

  void finish(bool) noexcept override {}
};

}  // namespace
}  // namespace detail

team& runtime::local_team() {
  return parts_->teams().local();
}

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
  run(std::make_unique<detail::abstention>(core_->table().host().rank()));
}

void team::split_start::operator()(detail::completion<team> done, bool) const {
  const detail::ballot mine{color, key, self->core_->table().draw_id()};
  detail::completion<std::vector<detail::ballot>> gathered{
      *new detail::split_receiver{self->core_, std::move(done)}};
  self->run(std::make_unique<detail::gathering<detail::ballot>>(std::move(gathered), agreed, mine));
}

detail::dist_table& team::dists() const {
  if (!core_->on_master()) throw error{errc::misuse, "a dist is made only on the master persona"};
  if (size() == 0) throw error{errc::misuse, "a dist needs a team, and this rank joined none"};
  return core_->table().dists();
}

}  // namespace odeon
