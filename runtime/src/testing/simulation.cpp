#include "testing/simulation.hpp"

#include "odeon/actors/detail/scheduler/dice.hpp"
#include "testing/simulated_job.hpp"

namespace odeon::detail {
namespace {

/// Virtual time for one step of every worker. Without it, one busy actor would stop the network.
constexpr duration round_time = std::chrono::microseconds{1};

}  // namespace

// Each job's faults supply the jitter.
simulation::simulation(std::uint64_t seed)
    : seed_{seed},
      reliable_{{.seed = seed, .jitter = {}}},
      datagrams_{{.seed = ~seed, .jitter = {}, .datagrams = true}} {}

bool simulation::run_until(const std::function<bool()>& is_done, time_point limit) {
  if (std::exchange(is_running_, true))
    throw error{errc::misuse, "a cluster was told to run by code that it is running"};
  const std::unique_ptr<bool, void (*)(bool*)> running{&is_running_, [](bool* it) { *it = false; }};
  while (!is_done()) {
    if (now() >= limit) return false;
    const bool busy = run_round();
    // Whoever is told of what has happened hears of it at its time.
    const time_point next = busy || is_done() ? now() : next_event();
    if (next == time_point::max() && limit == time_point::max()) return false;
    const time_point then = std::min(next > now() ? next : now() + round_time, limit);
    reliable_.clock().advance_to(then);
    datagrams_.clock().advance_to(then);
  }
  return true;
}

bool simulation::run_round() {
  const auto moment = static_cast<std::uint64_t>(now().time_since_epoch().count());
  while (!alarms_.empty() && alarms_.top() <= now()) alarms_.pop();
  bool busy = false;
  threads_.clear();
  dice order{seed_, moment};
  for (simulated_job* job : jobs_) {
    busy |= job->begin_round();
    job->for_each_thread([&](int rank, int number) {
      threads_.push_back({job, rank, number});
      std::swap(threads_.back(), threads_[order.below(threads_.size())]);
    });
  }
  for (const auto& [job, rank, number] : threads_) {
    if (!job->step(rank, number)) continue;
    busy = true;
    digest_ = dice{digest_, moment, static_cast<std::uint64_t>(rank),
                   static_cast<std::uint64_t>(number), job->digest()}
                  .roll();
  }
  return busy;
}

time_point simulation::next_event() {
  time_point next = alarms_.empty() ? time_point::max() : alarms_.top();
  for (const fabric::sim_network* each : {&reliable_, &datagrams_})
    next = std::min(next, each->next_arrival().value_or(time_point::max()));
  for (const simulated_job* job : jobs_) next = std::min(next, job->next_event());
  return next;
}

}  // namespace odeon::detail
