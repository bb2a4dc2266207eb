#include "odeon/actors/detail/rank/rank_activity.hpp"

#include <fmt/format.h>

#include "odeon/actors/detail/rank/actor_rank.hpp"
#include "odeon/actors/statistics.hpp"
#include "remote/directory.hpp"
#include "remote/task_requests.hpp"
#include "scheduler/scheduler.hpp"
#include "transfers/channel_router.hpp"

namespace odeon::detail {

std::size_t rank_activity::count_relievable() const {
  return rank_.pool().held_back().count_relievable();
}

void rank_activity::forgive_debts() {
  for (peer_link* link : rank_.net().rank_links()) link->flow.forgive_debt();
}

std::optional<std::uint64_t> rank_activity::idle_mark(bool strictly) const {
  return rank_.pool().idle().idle_mark(strictly);
}

std::optional<std::uint64_t> rank_activity::background_mark() const {
  return rank_.pool().idle().background_mark();
}

void rank_activity::ignore_this_thread() {
  rank_.pool().actors().threads().ignore_this_thread();
}

bool rank_activity::is_parked_thread(int id) const {
  return rank_.pool().actors().detached().is_parked(id) || rank_.pool().idle().is_own_thread(id);
}

void rank_activity::watch_idleness(std::function<bool()> watch) {
  rank_.pool().idle().add_watch(std::move(watch));
}

traffic rank_activity::count_traffic() const {
  traffic sum;
  // A one-sided operation counts as a message that is on its way until it completes.
  sum.arrived = rank_.net().transfers().ended();
  sum.charged = rank_.net().transfers().begun();
  for (const peer_link* link : rank_.net().rank_links()) {
    if (link->is_lost()) continue;
    sum.charged += link->flow.charged();
    sum.arrived += link->counts.arrived.load();
    sum.frames_sent += link->counts.frames_sent.load();
    sum.frames_received += link->counts.frames_received.load();
    sum.waiting_for_room += link->flow.waiting_for_room();
  }
  for (const std::shared_ptr<channel_link>& each : rank_.router().links())
    if (each->rank() < first_external) each->add_traffic(sum);
  return sum;
}

statistics rank_activity::count_all() const {
  statistics sum{.exported_actors = rank_.directory_->export_count(),
                 .timers = rank_.pool().timers().pending_for_program(),
                 .sleeps = rank_.pool().sleepers().sleeps()};
  for (const peer_link* link : rank_.net().rank_links()) {
    if (link->is_lost()) continue;
    ++sum.links;
    sum.frames_sent += link->counts.frames_sent.load();
    sum.frames_received += link->counts.frames_received.load();
    sum.outstanding_bytes += link->credit().outstanding();
  }
  for (const auto& each : rank_.pool().workers()) {
    sum.actor_turns += each->counts.finished.load();
    sum.steals += each->counts.steals.load();
  }
  if (const task_source* tasks = rank_.pool().tasks()) tasks->add_counts(sum);
  return sum;
}

bool rank_activity::settle_accounts() {
  for (peer_link* link : rank_.net().rank_links()) link->flow.return_credit();
  return rank_.directory_->sweep() != 0;
}

void rank_activity::describe_waits(std::vector<std::string>& waits) const {
  for (const peer_link* link : rank_.net().rank_links()) link->describe_waits(waits);
  rank_.requests_->describe_waits(waits);
  rank_.router().describe_waits(waits);
  rank_.pool().idle().describe_waits(waits);
  if (const std::size_t parked = rank_.pool().held_back().parked(); parked != 0)
    waits.push_back(fmt::format("credit for {} held-back actor", parked));
}

}  // namespace odeon::detail
