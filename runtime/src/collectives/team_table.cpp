#include "collectives/team_table.hpp"

#include <algorithm>

#include "odeon/personas/detail/personas/persona_core.hpp"

namespace odeon::detail {

team_table::team_table(actor_rank& host, dist_table& dists)
    : host_{host},
      dists_{dists},
      agreements_{host, agreement_id},
      fixed_{make_fixed(world_id, lane::calls), make_fixed(quiesce_id, lane::system),
             make_fixed(exit_id, lane::system), make_fixed(deadlock_id, lane::probe),
             make_fixed(roll_call_id, lane::system)},
      world_{fixed_[world_id]} {
  host.net().serve_in_place = std::bind_front(&team_table::try_take_chunk, this);
}

std::shared_ptr<team_core> team_table::make_fixed(fixed_id id, lane which) {
  const team_members all{.id = id, .rank = host_.rank(), .size = host_.net().settings().size};
  auto made = std::make_shared<team_core>(*this, all, which, true, job_layout_);
  job_layout_ = made->share_layout();
  return made;
}

std::shared_ptr<team_core> team_table::make_service_waves() {
  constexpr std::uint64_t beyond_any_draw = std::uint64_t{1} << 62;
  return add({.id = beyond_any_draw, .rank = host_.rank(), .size = host_.net().settings().size},
             lane::system, job_layout_);
}

std::uint64_t team_table::id_of(std::uint64_t draw, int rank) const noexcept {
  return first_drawn_id + draw * static_cast<std::uint64_t>(host_.net().settings().size) +
         static_cast<std::uint64_t>(rank);
}

std::uint64_t team_table::draw_id() noexcept {
  return id_of(draws_.fetch_add(1, std::memory_order_relaxed), host_.rank());
}

team& team_table::local() {
  if (has_local_.load()) return *local_face_;
  const std::lock_guard guard{local_lock_};
  if (has_local_.load()) return *local_face_;
  const std::vector<roster::member>& job = host_.net().job().members;
  const std::uint64_t here = job[static_cast<std::size_t>(host_.rank())].host;
  team_members members;
  for (int rank = 0; const roster::member& each : job) {
    if (rank == host_.rank()) members.rank = members.size;
    if (each.host == here) {
      members.world_ranks.push_back(rank);
      ++members.size;
    }
    ++rank;
  }
  members.id = id_of(0, members.world_ranks.front());
  local_ = std::make_shared<team_core>(*this, std::move(members), lane::calls, true);
  local_face_.emplace(local_);
  has_local_.store(true);
  return *local_face_;
}

std::shared_ptr<team_core> team_table::add(team_members members, lane which,
                                           std::shared_ptr<const plan> layout) {
  const std::uint64_t id = members.id;
  auto core =
      std::make_shared<team_core>(*this, std::move(members), which, false, std::move(layout));
  if (core->members().size == 0) return core;
  if (split_.size() >= next_sweep_) {
    std::erase_if(split_, [](const auto& entry) { return entry.second.expired(); });
    next_sweep_ = 2 * split_.size() + 1;
  }
  split_.emplace(id, core);
  if (const auto messages = waiting_.extract(id)) {
    for (const waiting_message& each : messages.mapped()) {
      reader in{each.body.view(), &host_.net().handles(), each.sender};
      core->on_message(each.sender, in);
    }
  }
  return core;
}

std::shared_ptr<team_core> team_table::without_lost(const std::shared_ptr<team_core>& team,
                                                    const agreement::decision& agreed) {
  if (agreed.lost.empty()) return team;
  team_members members{.id = agreed.name};
  for (int member = 0; member < team->members().size; ++member) {
    const int rank = team->world_rank(member);
    if (std::ranges::binary_search(agreed.lost, rank)) continue;
    if (rank == host_.rank()) members.rank = members.size;
    members.world_ranks.push_back(rank);
    ++members.size;
  }
  return add(std::move(members), team->which_lane());
}

void team_table::lose(int rank) {
  if (closed_) return;
  agreements_.lose(rank);
  for (const auto& each : fixed_) each->review_losses();
  for (const auto& each : later_teams()) each->review_losses();
}

std::shared_ptr<team_core> team_table::find(std::uint64_t id) const {
  if (has_local_.load() && id == local_->members().id) return local_;
  const auto found = split_.find(id);
  return found != split_.end() ? found->second.lock() : nullptr;
}

void team_table::route(std::uint64_t id, int sender, reader& in) {
  if (id == agreement_id) return agreements_.on_message(sender, in);
  if (id < id_of(1, 0)) {
    static_cast<void>(local());
    if (id != local_->members().id) reader::reject("a collective names another host's team");
  }
  if (const std::shared_ptr<team_core> core = find(id)) return core->on_message(sender, in);
  if (have_failed_.contains(id)) {
    const collective_address over{host_.net(), id, in.read_size()};
    return over.turn_away(sender, in);
  }
  // With its last handle gone this rank will never answer, which the sender reports as a deadlock.
  if (split_.contains(id)) return;
  waiting_[id].push_back({sender, host_.net().endpoint().buffers().copy(in.take(in.remaining()))});
}

bool team_table::try_take_chunk(peer_link& from, fabric::bytes records) noexcept {
  if (!host_.master().core().is_between_turns(this_context()) || closed_) return false;
  try {
    const qos::record record = qos::take_record(records);
    if (record.kind != collective_record || !records.empty()) return false;
    reader in{record.body};
    const std::uint64_t id = in.read_size();
    if (id == world_id) return world_core().try_take_chunk(from.rank(), in);
    const std::shared_ptr<team_core> core = find(id);
    return core && core->try_take_chunk(from.rank(), in);
  } catch (const error&) {
    // The master meets the same fault, and reports it.
    return false;
  }
}

std::vector<std::shared_ptr<team_core>> team_table::later_teams() const {
  std::vector<std::shared_ptr<team_core>> alive;
  if (has_local_.load()) alive.push_back(local_);
  for (const auto& [id, entry] : split_)
    if (std::shared_ptr<team_core> core = entry.lock()) alive.push_back(std::move(core));
  return alive;
}

void team_table::close() {
  closed_ = true;
  agreements_.close();
  for (const auto& each : fixed_) each->close(ended_early());
  for (const auto& each : later_teams()) each->close(ended_early());
  waiting_.clear();
}

void team_table::describe_waits(std::vector<std::string>& waits) const {
  fixed_[world_id]->describe_waits(waits);
  for (const auto& each : later_teams())
    if (each->which_lane() == lane::calls) each->describe_waits(waits);
  agreements_.describe_waits(waits);
}

}  // namespace odeon::detail
