#include "collectives/block_balance.hpp"

#include <fmt/format.h>

#include "odeon/actors/detail/codec/codec.hpp"

namespace odeon::detail {

void block_balance::read(reader& in, const plan::step& at, const team_core& team) {
  if (at.which == plan::way::from_parent) *this = {};
  for (std::uint64_t* const sum : {&sum_, &by_sender_, &by_receiver_})
    *sum += decode<std::uint64_t>(in);
  if (at.ours.size() + at.theirs.size() >= team.layout().size()) check(team);
}

void block_balance::check(const team_core& team) const {
  if (sum_ == 0) return;
  const auto name = [&](std::uint64_t weighted, const char* unknown) -> std::string {
    for (int member = 0; member < team.layout().size(); ++member)
      if (sum_ * static_cast<std::uint64_t>(member) == weighted)
        return fmt::format("rank {}", team.world_rank(member));
    return unknown;
  };
  throw peer_failure{
      {errc::misuse, fmt::format("{} sends another count of elements than {} expects",
                                 name(by_sender_, "a rank"), name(by_receiver_, "its receiver"))}};
}

}  // namespace odeon::detail
