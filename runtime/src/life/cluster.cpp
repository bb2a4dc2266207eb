#include "odeon/runtime/cluster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "life/rank.hpp"
#include "odeon/fabric/sim_network.hpp"

namespace odeon::testing {
namespace {

/// Virtual time for one step of every worker. Without it, one busy actor would stop the network.
constexpr duration round_time = std::chrono::microseconds{1};
constexpr std::size_t default_global_memory = std::size_t{4} << 30;

class simulation {
 public:
  explicit simulation(const cluster_options& options) : network_{{.seed = options.seed}} {
    std::mt19937_64 random{options.seed};
    const auto job = std::make_shared<detail::roster>();
    std::ranges::generate(job->key, [&] { return static_cast<std::byte>(random()); });
    for (int index = 0; index < options.ranks; ++index) {
      endpoints_.push_back(
          fabric::endpoint::open(
              {.transports = {"self", "sim"}, .interface = {}, .network = &network_})
              .value());
      const fabric::bytes address = endpoints_.back()->address();
      const int host = options.ranks_per_host == 0 ? 0 : index / options.ranks_per_host;
      job->members.push_back(
          {random(), {address.begin(), address.end()}, static_cast<std::uint64_t>(host)});
      ranks_.push_back(std::make_unique<detail::rank>(
          surroundings_of(index, options, job->members.back().incarnation, random()), job));
    }
  }

  result<int> run(const application& app) {
    for (const auto& each : ranks_) each->launch(app);
    while (!failure_ && finished_ < ranks_.size()) {
      const time_point now = network_.clock().now();
      network_.clock().advance_to(step_all() ? now + round_time : next_event());
    }
    if (failure_) return *failure_;
    return status_;
  }

 private:
  detail::surroundings surroundings_of(int index, const cluster_options& options,
                                       std::uint64_t incarnation, std::uint64_t seed) {
    config settings = options.settings;
    settings.workers = std::max(settings.workers, 1);
    if (settings.scheduler == "auto") settings.scheduler = "floating";
    if (settings.global_memory == 0) settings.global_memory = default_global_memory;
    return {.settings = settings,
            .rank = index,
            .size = options.ranks,
            .incarnation = incarnation,
            .seed = seed,
            .args = {},
            .time = &network_.clock(),
            .endpoint = endpoints_.back().get(),
            .localise = [](std::span<std::byte>) {},
            .fail =
                [this, index](const error& cause) {
                  if (!failure_)
                    failure_.emplace(cause.code(), fmt::format("rank {}: {}", index, cause.what()));
                },
            .outside_threads = [] { return false; },
            .on_leaving = [] {},
            .on_finished =
                [this](int status) {
                  ++finished_;
                  if (status_ == 0) status_ = status;
                }};
  }

  bool step_all() {
    bool busy = false;
    for (const auto& each : ranks_) {
      if (each->mode() == detail::scheduler_mode::dedicated && !failure_)
        busy |= each->host().step_scheduler();
      for (int worker = 0; worker < each->outside().settings.workers && !failure_; ++worker)
        busy |= each->host().step(worker);
    }
    return busy;
  }

  time_point next_event() {
    time_point next = network_.next_arrival().value_or(time_point::max());
    for (const auto& each : ranks_) next = std::min(next, each->host().timers().next_due());
    detail::check(next != time_point::max(), "a running rank has a timer");
    return next;
  }

  std::optional<error> failure_;
  std::size_t finished_ = 0;
  int status_ = 0;
  fabric::sim_network network_;
  std::vector<std::unique_ptr<fabric::endpoint>> endpoints_;
  std::vector<std::unique_ptr<detail::rank>> ranks_;
};

}  // namespace

result<int> cluster::run(const application& app) const {
  if (options_.ranks < 1)
    return error{errc::invalid_argument,
                 fmt::format("a cluster cannot have {} ranks", options_.ranks)};
  if (options_.ranks_per_host < 0)
    return error{errc::invalid_argument,
                 fmt::format("a host cannot have {} ranks", options_.ranks_per_host)};
  if (const result<> valid = options_.settings.validate(); !valid) return valid.error();
  if (const result<> types = detail::check_registered_elements(); !types) return types.error();
  return simulation{options_}.run(app);
}

}  // namespace odeon::testing
