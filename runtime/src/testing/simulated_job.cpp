#include "testing/simulated_job.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "odeon/actors/detail/scheduler/dice.hpp"
#include "odeon/qos/ack_repair.hpp"

namespace odeon::detail {
namespace {

/// Virtual time for one piece of work on a disk, without jitter.
constexpr duration disk_time = std::chrono::microseconds{50};
constexpr std::size_t default_global_memory = std::size_t{4} << 30;
/// After a step that did something.
constexpr double chance_of_a_stall = 0.1;

}  // namespace

simulated_job::simulated_job(simulation& world, const testing::cluster_options& options,
                             fault_plan& plan, std::uint64_t seed, bool has_detectors,
                             application app)
    : world_{world},
      options_{options},
      plan_{plan},
      seed_{seed},
      app_{std::move(app)},
      members_(static_cast<std::size_t>(options.ranks)) {
  for (const testing::mishap& each : options.mishaps)
    mishaps_.insert(std::ranges::upper_bound(mishaps_, each.at, {}, &testing::mishap::at), each);
  dice random{seed};
  const auto job = std::make_shared<roster>();
  const auto posts = std::make_shared<address_book>();
  std::ranges::generate(job->key, [&] { return static_cast<std::byte>(random.roll()); });
  std::vector<surroundings> all;
  for (int index = 0; index < options.ranks; ++index) {
    member& each = members_[static_cast<std::size_t>(index)];
    each.endpoint = open(index, false);
    const fabric::bytes address = each.endpoint->address();
    const int host = options.ranks_per_host == 0 ? 0 : index / options.ranks_per_host;
    job->members.push_back(
        {random.roll(), {address.begin(), address.end()}, static_cast<std::uint64_t>(host)});
    all.push_back(surroundings_of(index, job->members.back().incarnation, random.roll()));
    const config& settings = all.back().settings;
    each.stalled_until.resize(static_cast<std::size_t>(settings.workers) +
                              (settings.scheduler == "dedicated" ? 1 : 0));
    if (!has_detectors) continue;
    each.detection = open(index, true);
    posts->add(each.detection->address());
    all.back().detection = {each.detection.get(), posts};
  }
  for (std::size_t index = 0; index < all.size(); ++index)
    members_[index].parts = std::make_unique<detail::rank>(std::move(all[index]), job);
  for (const member& each : members_) each.parts->launch(app_);
  world_.add(*this);
}

simulated_job::~simulated_job() {
  world_.remove(*this);
  for (member& each : members_)
    if (each.is_dead) bury(each);
  for (member& each : members_) each.parts.reset();
}

std::unique_ptr<fabric::endpoint> simulated_job::open(int rank, bool is_detector) {
  fabric::sim_network& network = world_.network(options_.datagrams);
  fault_plan::tap& tap = members_[static_cast<std::size_t>(rank)].taps[is_detector ? 1 : 0].emplace(
      plan_, rank, is_detector, network.clock(), [this](time_point due) { world_.wake_at(due); });
  auto opened = fabric::endpoint::open({.transports = {"self", "sim"},
                                        .interface = {},
                                        .network = &network,
                                        .patience = duration::max(),
                                        .repair = is_detector ? nullptr : qos::ack_repair,
                                        .faults = &tap})
                    .value();
  plan_.introduce(rank, opened->address());
  return opened;
}

surroundings simulated_job::surroundings_of(int rank, std::uint64_t incarnation,
                                            std::uint64_t seed) {
  member& self = members_[static_cast<std::size_t>(rank)];
  config settings = options_.settings;
  settings.workers = std::max(settings.workers, 1);
  if (settings.scheduler == "auto") settings.scheduler = "floating";
  if (settings.global_memory == 0) settings.global_memory = default_global_memory;
  const std::shared_ptr<disk_gate> disk = plan_.gate_for(rank);
  disk->is_simulated = true;
  return {.settings = settings,
          .rank = rank,
          .size = options_.ranks,
          .incarnation = incarnation,
          .seed = seed,
          .args = options_.args,
          .time = &world_.network(options_.datagrams).clock(),
          .endpoint = self.endpoint.get(),
          .disk = disk,
          .simulated = &world_.network(false),
          .localise = [](std::span<std::byte>) {},
          .on_disk =
              [this, &self, luck = dice{seed}](disk_lane lane, callback work) mutable {
                if (!self.parts) return;  // It is being destroyed.
                time_point& idle = self.disk_idle[static_cast<std::size_t>(lane)];
                idle =
                    std::max(idle, world_.now()) + disk_time +
                    duration{luck.below(static_cast<std::uint64_t>(options_.jitter.count()) + 1)};
                self.parts->host().timers().add(idle, timer_use::upkeep, std::move(work));
              },
          .fail =
              [this, rank](const error& cause) {
                if (failure_) return;
                failure_.emplace(cause.code(), fmt::format("rank {}: {}", rank, cause.what()));
                for (member& each : members_) each.is_dead = true;
              },
          .shut_out = [&self](const error&) { self.is_dead = true; },
          .report_loss = [](int, const error&) {},
          .outside_threads = [this] { return options_.expects_input; },
          .on_leaving = [] {},
          .on_finished =
              [this, &self](int status) {
                self.has_finished = !self.parts->parts_by_itself();
                if (status_ == 0) status_ = status;
              },
          .on_parted = [&self](const std::vector<int>&) { self.has_finished = true; }};
}

const simulated_job::member& simulated_job::member_at(int rank) const {
  if (rank < 0 || rank >= options_.ranks)
    throw error{errc::invalid_argument,
                fmt::format("there is no rank {} in a job of {}", rank, options_.ranks)};
  return members_[static_cast<std::size_t>(rank)];
}

void simulated_job::befall(testing::mishap::kind what, int rank) {
  auto& victim = const_cast<member&>(member_at(rank));
  victim.is_paused = what == testing::mishap::kind::pause;
  if (what != testing::mishap::kind::kill) return;
  victim.is_dead = true;
  bury(victim);
}

void simulated_job::bury(member& dead) {
  if (std::exchange(dead.is_closed, true)) return;
  disk_gate& disk = *dead.parts->outside().disk;
  disk.is_dead = true;
  if (disk.on_death) disk.on_death();
  dead.endpoint->close();
  for (fabric::endpoint* each : dead.parts->host().net().externals().endpoints()) each->close();
  if (dead.detection) dead.detection->close();
}

/// A rank that stays paused is left behind, once the others have finished.
std::optional<result<int>> simulated_job::outcome() const {
  if (failure_) return result<int>{*failure_};
  const bool any_has_finished = std::ranges::any_of(members_, &member::has_finished);
  const auto is_over = [&](const member& each) {
    return each.has_finished || each.is_dead ||
           (each.is_paused && any_has_finished && mishaps_.empty());
  };
  if (!std::ranges::all_of(members_, is_over)) return std::nullopt;
  if (any_has_finished) return result<int>{status_};
  return result<int>{error{errc::peer_lost, "no rank lived to the end of the job"}};
}

bool simulated_job::can_go_on() const {
  return !mishaps_.empty() || std::ranges::any_of(members_, &member::runs);
}

std::string simulated_job::describe_waits() const {
  std::string lines;
  for (int index = 0; const member& each : members_)
    lines += fmt::format("rank {} {}\n", index++,
                         each.is_dead        ? "is dead"
                         : each.is_paused    ? "is paused"
                         : each.has_finished ? "has finished"
                                             : each.parts->describe_waits());
  return lines;
}

bool simulated_job::begin_round() {
  for (; !mishaps_.empty() && start_ + mishaps_.front().at <= world_.now(); mishaps_.pop_front())
    befall(mishaps_.front().what, mishaps_.front().rank);
  bool busy = false;
  for (member& each : members_) {
    if (each.is_dead) {
      busy |= !each.is_closed;
      bury(each);
    } else if (each.is_paused) {
      // What comes for it waits in its queues, as it would in the kernel's.
      busy |= each.endpoint->progress();
      for (fabric::endpoint* front : each.parts->host().net().externals().endpoints())
        busy |= front->progress();
      if (each.detection) busy |= each.detection->progress();
    } else if (each.parts->detector() != nullptr) {
      busy |= each.parts->detector()->step();
    }
  }
  return busy;
}

bool simulated_job::step(int rank, int thread) {
  member& self = members_[static_cast<std::size_t>(rank)];
  if (!self.runs()) return false;
  dice luck{seed_, static_cast<std::uint64_t>(world_.now().time_since_epoch().count()),
            static_cast<std::uint64_t>(rank), static_cast<std::uint64_t>(thread)};
  actor_rank& host = self.parts->host();
  const bool is_worker = thread < self.parts->outside().settings.workers;
  if (!(is_worker ? host.step(thread, luck) : host.step_scheduler(luck))) return false;
  if (luck.happens(chance_of_a_stall)) {
    time_point& until = self.stalled_until[static_cast<std::size_t>(thread)];
    until = world_.now() +
            duration{luck.below(static_cast<std::uint64_t>(options_.jitter.count()) + 1)};
    world_.wake_at(until);
  }
  return true;
}

time_point simulated_job::next_event() const {
  time_point next = mishaps_.empty() ? time_point::max() : start_ + mishaps_.front().at;
  for (const member& each : members_) {
    if (!each.runs()) continue;
    // A timer waits for a stalled thread, which has an alarm of its own.
    if (std::ranges::max(each.stalled_until) <= world_.now())
      next = std::min(next, each.parts->host().timers().next_due());
    if (each.parts->detector() != nullptr) next = std::min(next, each.parts->detector()->due());
  }
  return next;
}

}  // namespace odeon::detail
