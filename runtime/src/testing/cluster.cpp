#include "odeon/runtime/cluster.hpp"

#include <fmt/format.h>

#include "odeon/actors/detail/scheduler/dice.hpp"
#include "testing/simulated_job.hpp"

namespace odeon::testing {
namespace {

void check_options(const cluster_options& options) {
  if (options.ranks_per_host < 0)
    throw error{errc::invalid_argument,
                fmt::format("a host cannot have {} ranks", options.ranks_per_host)};
  for (const mishap& each : options.mishaps)
    if (each.rank < 0 || each.rank >= options.ranks)
      throw error{errc::invalid_argument, fmt::format("a mishap names rank {} in a cluster of {}",
                                                      each.rank, options.ranks)};
  options.settings.validate().value();
  detail::check_registered_elements().value();
}

}  // namespace

class cluster::state {
 public:
  state(cluster_options given, std::shared_ptr<detail::simulation> shared)
      : options{std::move(given)}, world{std::move(shared)} {}

  /// Not by the constructor, so that `run` can give the error.
  const testing::faults& faults() {
    if (!faults_) {
      const testing::faults made{options.ranks, options.seed, options.datagrams, options.jitter};
      made.set(options.faults);
      faults_ = made;
    }
    return *faults_;
  }

  void start(application app, bool is_controlled) {
    detail::fault_plan& plan = detail::fault_plan::of(faults());
    check_options(options);
    for (int rank = 0; job_ && rank < options.ranks; ++rank) job_->befall(mishap::kind::kill, rank);
    job_.reset();
    job_.emplace(*world, options, plan, detail::dice{options.seed, lives_++}.roll(),
                 is_controlled || !options.mishaps.empty() || plan.has_cuts(), std::move(app));
  }

  void destroy() noexcept { job_.reset(); }

  detail::simulated_job& job() {
    if (!job_) throw error{errc::misuse, "the cluster has no job: call start first"};
    return *job_;
  }

  [[nodiscard]] time_point after(duration time) const {
    const time_point now = world->now();
    return time < time_point::max() - now ? now + time : time_point::max();
  }

  const cluster_options options;
  const std::shared_ptr<detail::simulation> world;

 private:
  std::optional<testing::faults> faults_;
  std::uint64_t lives_ = 0;
  std::optional<detail::simulated_job> job_;
};

cluster::cluster(cluster_options options) {
  auto world = std::make_shared<detail::simulation>(options.seed);
  state_ = std::make_unique<state>(std::move(options), std::move(world));
}

cluster::cluster(cluster_options options, cluster& beside)
    : state_{std::make_unique<state>(std::move(options), beside.state_->world)} {}

cluster::~cluster() = default;

result<int> cluster::run(const application& app) {
  const result<> started =
      detail::attempt<void>([&] { state_->start([&app](runtime& rt) { return app(rt); }, false); });
  if (!started) return started.error();
  result<int> ended = wait(duration::max());
  state_->destroy();
  return ended;
}

void cluster::start(application app) {
  state_->start(std::move(app), true);
}

void cluster::run_for(duration time) {
  run_until([] { return false; }, time);
}

bool cluster::run_until(const std::function<bool()>& is_done, duration limit) {
  return state_->world->run_until(is_done, state_->after(limit));
}

result<int> cluster::wait(duration limit) {
  const detail::simulated_job& job = state_->job();
  run_until([&] { return job.outcome() || !job.can_go_on(); }, limit);
  if (std::optional<result<int>> ended = job.outcome()) return *ended;
  if (!job.can_go_on()) return error{errc::peer_lost, "no rank lived to the end of the job"};
  return error{errc::timed_out, "the job has not ended:\n" + job.describe_waits()};
}

std::optional<result<int>> cluster::outcome() const {
  return state_->job().outcome();
}

void cluster::kill(int rank) {
  state_->job().befall(mishap::kind::kill, rank);
}

void cluster::pause(int rank) {
  state_->job().befall(mishap::kind::pause, rank);
}

void cluster::resume(int rank) {
  state_->job().befall(mishap::kind::resume, rank);
}

bool cluster::is_alive(int rank) const {
  return state_->job().is_alive(rank);
}

const faults& cluster::faults() {
  return state_->faults();
}

runtime& cluster::at(int rank) const {
  return state_->job().parts_of(rank).host().face();
}

std::string cluster::describe_waits() const {
  return state_->job().describe_waits();
}

time_point cluster::now() const {
  return state_->world->now();
}

std::uint64_t cluster::digest() const {
  return state_->world->digest();
}

statistics statistics_of(runtime& rt) {
  return detail::rank::of(rt).host().activity().count_all();
}

std::string describe_waits(runtime& rt) {
  return detail::rank::of(rt).describe_waits();
}

}  // namespace odeon::testing
