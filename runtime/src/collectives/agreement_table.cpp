// A record is a sequence's id, then a note: kind, round, content, `accepted_from` and `accepted`.
// A `release_step` takes the place of the kind, and nothing follows it.

#include "collectives/agreement_table.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "calls/function_table.hpp"
#include "collectives/team_table.hpp"
#include "odeon/actors/detail/codec/codec.hpp"
#include "odeon/actors/detail/scheduler/outgoing.hpp"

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

void agreement_table::sequence::send(int to, const agreement::note& said) {
  message_engine& net = owner_.host_.net();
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

void agreement_table::on_message(int sender, reader& in) {
  const std::uint64_t id = in.read_size();
  const std::uint8_t kind = in.read_byte();
  const auto known = sequences_.find(id);
  if (const release_step step{kind};
      step == release_step::released || step == release_step::forget) {
    in.expect_end();
    if (known != sequences_.end()) read_release(known->second, sender, step);
    return;
  }
  const agreement::note said{static_cast<agreement::kind>(kind), in.read_size(), read_decision(in),
                             decode<int>(in), read_decision(in)};
  in.expect_end();
  // After a loss, a member that has not forgotten a team yet repeats its last decision.
  if (known == sequences_.end() && said.what == agreement::kind::decide) return;
  sequence& team = sequence_of(id);
  if (!team.machine.read(sender, said)) reader::reject("a note fits no step of an agreement");
  run(team);
}

agreement_table::sequence& agreement_table::sequence_of(std::uint64_t id) {
  return sequences_.try_emplace(id, *this, id).first->second;
}

agreement_table::sequence& agreement_table::sequence_of(const team_core& team, topic about) {
  return sequence_of(2 * team.members().id + (about == topic::split ? 1 : 0));
}

void agreement_table::propose(const team_core& team, std::shared_ptr<request> next) {
  if (team.table().closed()) return;
  sequence& own = sequence_of(team, next->about);
  own.which = team.which_lane();
  if (own.members.size() == 0) {
    if (in_use_.size() >= next_sweep_) sweep();
    own.members = {team.members().size, team.members().world_ranks};
    own.team = team.weak_from_this();
    in_use_.push_back(own.id());
  }
  own.requests.emplace_back(std::move(next), team.table().draw_id());
  run(own);
}

void agreement_table::advance(const team_core& team, topic about) {
  run(sequence_of(team, about));
}

void agreement_table::run(sequence& team) {
  while (!team.requests.empty()) {
    const auto [first, name] = team.requests.front();
    if (first->is_withdrawn) {
      team.requests.pop_front();
      continue;
    }
    if (!first->objects) return;
    team.has_ever_begun = true;
    if (!std::exchange(team.has_begun, true))
      team.machine.begin(team.members, *first->objects, name);
    const std::optional<agreement::decision> outcome = team.machine.take();
    if (!outcome) return;
    team.has_begun = false;
    team.requests.pop_front();
    first->then(*outcome);
  }
}

void agreement_table::sweep() {
  std::erase_if(in_use_, [this](std::uint64_t id) {
    sequence& team = sequences_.at(id);
    if (!team.team.expired() || !team.requests.empty()) return false;
    team.team.reset();
    team.is_released = true;
    if (team.has_ever_begun) {
      report_release(team);
    } else {
      sequences_.erase(id);
    }
    return true;
  });
  constexpr std::size_t least_batch = 8;
  next_sweep_ = (2 * in_use_.size()) + least_batch;
}

void agreement_table::read_release(sequence& team, int sender, release_step step) {
  const member_list& members = team.members;
  const int self = host_.rank();
  if (!members.contains(sender) || sender == self)
    reader::reject("a team is released by a rank outside it");
  if (step == release_step::forget) {
    if (!team.is_released || sender != members.parent_of(self))
      reader::reject("a team is forgotten while it is in use");
    return forget(team);
  }
  if (members.parent_of(sender) != self || !team.released_below.insert(sender).second)
    reader::reject("a team's release comes out of turn");
  report_release(team);
}

void agreement_table::report_release(sequence& team) {
  const int self = host_.rank();
  if (!team.is_released || team.released_below.size() < team.members.children_of(self).size())
    return;
  // After a loss this rank has talked to a leader outside the tree, so its report could pass a
  // vote.
  if (std::ranges::any_of(team.members.all(), [this](int rank) { return lost_.contains(rank); }))
    return;
  const int parent = team.members.parent_of(self);
  parent == self ? forget(team) : send_release(team, parent, release_step::released);
}

void agreement_table::forget(sequence& team) {
  for (const int child : team.members.children_of(host_.rank()))
    if (!lost_.contains(child)) send_release(team, child, release_step::forget);
  sequences_.erase(team.id());
}

void agreement_table::send_release(const sequence& team, int to, release_step step) {
  message_engine& net = host_.net();
  outgoing out{net, net.to(to), team.which};
  out.write_size(heading_);
  out.write_size(team.id());
  out.write_byte(static_cast<std::uint8_t>(step));
  out.send(collective_record, true);
}

void agreement_table::lose(int rank) {
  lost_.insert(rank);
  for (auto& [id, team] : sequences_) {
    team.machine.review();
    run(team);
  }
}

void agreement_table::close() {
  for (auto& [id, team] : sequences_) std::exchange(team.requests, {}).clear();
}

void agreement_table::describe_waits(std::vector<std::string>& waits) const {
  for (const auto& [id, team] : sequences_)
    if (team.has_begun && team.requests.front().first->name != nullptr)
      waits.push_back(fmt::format("the other ranks of a team of {} in {}", team.members.size(),
                                  team.requests.front().first->name));
}

}  // namespace odeon::detail
