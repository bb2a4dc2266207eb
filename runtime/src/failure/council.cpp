// A record is a sitting's id, then a note: kind, round, content, `accepted_from` and `accepted`.

#include "failure/council.hpp"

#include <fmt/format.h>

#include "odeon/actors/detail/codec.hpp"
#include "odeon/actors/detail/outgoing.hpp"
#include "rpc/function_table.hpp"
#include "teams/team_table.hpp"

namespace odeon::detail {
namespace {

void write_decision(writer& out, const agreement::decision& content) {
  encode(out, content.lost);
  out.write_byte(
      static_cast<std::uint8_t>((content.objected ? 1 : 0) | (content.has_majority ? 2 : 0)));
  out.write_size(content.name);
}

agreement::decision read_decision(reader& in) {
  agreement::decision content{.lost = decode<std::vector<int>>(in)};
  const std::uint8_t flags = in.read_byte();
  content.objected = (flags & 1) != 0;
  content.has_majority = (flags & 2) != 0;
  content.name = in.read_size();
  return content;
}

}  // namespace

void council::sitting::send(int to, const agreement::note& said) {
  network& net = owner_.host_.net();
  outgoing out{net, net.to(to), which};
  out.write_size(owner_.heading_);
  out.write_size(id_);
  out.write_byte(static_cast<std::uint8_t>(said.what));
  out.write_size(said.round);
  write_decision(out, said.content);
  encode(out, said.accepted_from);
  write_decision(out, said.accepted);
  out.send(collective_record, true);
}

void council::on_message(int sender, reader& in) {
  sitting& team = sitting_of(in.read_size());
  const agreement::note said{static_cast<agreement::kind>(in.read_byte()), in.read_size(),
                             read_decision(in), decode<int>(in), read_decision(in)};
  in.expect_end();
  if (!team.machine.read(sender, said)) reader::reject("a note fits no step of an agreement");
  run(team);
}

council::sitting& council::sitting_of(std::uint64_t id) {
  return sittings_.try_emplace(id, *this, id).first->second;
}

council::sitting& council::sitting_of(const team_core& team, topic about) {
  return sitting_of(2 * team.members().id + (about == topic::split ? 1 : 0));
}

void council::propose(const team_core& team, std::shared_ptr<motion> next) {
  if (team.table().closed()) return;
  sitting& own = sitting_of(team, next->about);
  own.which = team.which_lane();
  if (own.members.size() == 0) own.members = {team.members().size, team.members().world_ranks};
  own.motions.emplace_back(std::move(next), team.table().draw_id());
  run(own);
}

void council::advance(const team_core& team, topic about) {
  run(sitting_of(team, about));
}

void council::run(sitting& team) {
  while (!team.motions.empty()) {
    const auto [first, name] = team.motions.front();
    if (first->is_withdrawn) {
      team.motions.pop_front();
      continue;
    }
    if (!first->objects) return;
    if (!std::exchange(team.has_begun, true))
      team.machine.begin(team.members, *first->objects, name);
    const std::optional<agreement::decision> outcome = team.machine.take();
    if (!outcome) return;
    team.has_begun = false;
    team.motions.pop_front();
    first->then(*outcome);
  }
}

void council::lose(int rank) {
  lost_.insert(rank);
  for (auto& [id, team] : sittings_) {
    team.machine.review();
    run(team);
  }
}

void council::close() {
  for (auto& [id, team] : sittings_) std::exchange(team.motions, {}).clear();
}

void council::describe_waits(std::vector<std::string>& waits) const {
  for (const auto& [id, team] : sittings_)
    if (team.has_begun && team.motions.front().first->name != nullptr)
      waits.push_back(fmt::format("the other ranks of a team of {} in {}", team.members.size(),
                                  team.motions.front().first->name));
}

}  // namespace odeon::detail
