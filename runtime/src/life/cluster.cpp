#include "odeon/runtime/cluster.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <deque>
#include <random>

#include "life/rank.hpp"
#include "odeon/qos/ack_repair.hpp"

namespace odeon::testing {
namespace {

/// Virtual time for one step of every worker. Without it, one busy actor would stop the network.
constexpr duration round_time = std::chrono::microseconds{1};
/// Virtual time for one piece of work on a disk.
constexpr duration disk_time = std::chrono::microseconds{50};
constexpr std::size_t default_global_memory = std::size_t{4} << 30;

class simulation {
 public:
  explicit simulation(const cluster_options& options)
      : network_{{.seed = options.seed, .datagrams = options.datagrams, .faults = options.faults}},
        members_(static_cast<std::size_t>(options.ranks)) {
    for (const mishap& each : options.mishaps)
      mishaps_.insert(std::ranges::upper_bound(mishaps_, each.at, {}, &mishap::at), each);
    std::mt19937_64 random{options.seed};
    const auto job = std::make_shared<detail::roster>();
    const auto posts = std::make_shared<detail::address_book>();
    std::ranges::generate(job->key, [&] { return static_cast<std::byte>(random()); });
    std::vector<detail::surroundings> all;
    for (int index = 0; member & each : members_) {
      each.endpoint = open(qos::ack_repair);
      const fabric::bytes address = each.endpoint->address();
      const int host = options.ranks_per_host == 0 ? 0 : index / options.ranks_per_host;
      job->members.push_back(
          {random(), {address.begin(), address.end()}, static_cast<std::uint64_t>(host)});
      all.push_back(surroundings_of(index++, options, job->members.back().incarnation, random()));
      // Where nothing can die, pings would only lengthen the run.
      if (mishaps_.empty()) continue;
      each.watch_post = open(nullptr);
      posts->add(each.watch_post->address());
      all.back().watch_post = {each.watch_post.get(), posts};
    }
    for (std::size_t index = 0; index < all.size(); ++index)
      members_[index].parts = std::make_unique<detail::rank>(std::move(all[index]), job);
  }

  simulation(const simulation&) = delete;
  simulation& operator=(const simulation&) = delete;

  ~simulation() {
    for (member& each : members_) each.parts.reset();
  }

  result<int> run(const application& app) {
    for (const member& each : members_) each.parts->launch(app);
    while (!failure_ && !has_ended()) {
      const time_point now = network_.clock().now();
      for (; !mishaps_.empty() && start_ + mishaps_.front().at <= now; mishaps_.pop_front())
        befall(mishaps_.front());
      network_.clock().advance_to(step_all() ? now + round_time : next_event());
    }
    if (failure_) return *failure_;
    if (std::ranges::none_of(members_, &member::has_finished))
      return error{errc::peer_lost, "no rank lived to the end of the job"};
    return status_;
  }

 private:
  struct member {
    std::unique_ptr<fabric::endpoint> endpoint;
    std::unique_ptr<fabric::endpoint> watch_post;
    std::unique_ptr<detail::rank> parts;
    /// When each lane of its disk will have done all that it has been given.
    std::array<time_point, 2> disk_idle{};
    bool is_paused = false;
    bool is_dead = false;
    bool is_closed = false;
    bool has_finished = false;

    [[nodiscard]] bool runs() const noexcept { return !is_paused && !is_dead; }
  };

  std::unique_ptr<fabric::endpoint> open(fabric::repair_factory repair) {
    return fabric::endpoint::open({.transports = {"self", "sim"},
                                   .interface = {},
                                   .network = &network_,
                                   .patience = duration::max(),
                                   .repair = repair})
        .value();
  }

  detail::surroundings surroundings_of(int index, const cluster_options& options,
                                       std::uint64_t incarnation, std::uint64_t seed) {
    member& self = members_[static_cast<std::size_t>(index)];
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
            .endpoint = self.endpoint.get(),
            .localise = [](std::span<std::byte>) {},
            .on_disk =
                [this, &self](detail::disk_lane lane, detail::callback work) {
                  if (!self.parts) return;  // It is being destroyed.
                  time_point& idle = self.disk_idle[static_cast<std::size_t>(lane)];
                  idle = std::max(idle, network_.clock().now()) + disk_time;
                  self.parts->host().timers().add(idle, detail::timer_use::upkeep, std::move(work));
                },
            .fail =
                [this, index](const error& cause) {
                  if (!failure_)
                    failure_.emplace(cause.code(), fmt::format("rank {}: {}", index, cause.what()));
                },
            .shut_out = [&self](const error&) { self.is_dead = true; },
            .report_loss = [](const error&) {},
            .outside_threads = [] { return false; },
            .on_leaving = [] {},
            .on_finished =
                [this, &self](int status) {
                  self.has_finished = !self.parts->parts_by_itself();
                  if (status_ == 0) status_ = status;
                },
            .on_parted = [&self](const std::vector<int>&) { self.has_finished = true; }};
  }

  /// A rank that stays paused is left behind, once no other runs.
  [[nodiscard]] bool has_ended() const {
    return std::ranges::all_of(members_, [this](const member& each) {
      return each.has_finished || each.is_dead || (each.is_paused && mishaps_.empty());
    });
  }

  void befall(const mishap& next) {
    member& victim = members_[static_cast<std::size_t>(next.rank)];
    if (next.what == mishap::kind::kill) victim.is_dead = true;
    victim.is_paused = next.what == mishap::kind::pause;
  }

  bool step_all() {
    bool busy = false;
    for (member& each : members_) {
      if (each.is_dead && !std::exchange(each.is_closed, true)) {
        each.endpoint->close();
        each.watch_post->close();
        busy = true;
      }
      if (!each.runs()) {
        // What comes for a paused rank waits in its queues, as it would in the kernel's.
        if (!each.is_dead) busy |= each.endpoint->progress();
        if (!each.is_dead) busy |= each.watch_post->progress();
        continue;
      }
      detail::rank& parts = *each.parts;
      if (parts.lookout() != nullptr && !failure_) busy |= parts.lookout()->step();
      if (parts.mode() == detail::scheduler_mode::dedicated && !failure_)
        busy |= parts.host().step_scheduler();
      for (int worker = 0; worker < parts.outside().settings.workers && !failure_; ++worker)
        busy |= parts.host().step(worker);
    }
    return busy;
  }

  time_point next_event() {
    time_point next = network_.next_arrival().value_or(time_point::max());
    if (!mishaps_.empty()) next = std::min(next, start_ + mishaps_.front().at);
    for (const member& each : members_) {
      if (!each.runs()) continue;
      next = std::min(next, each.parts->host().timers().next_due());
      if (each.parts->lookout() != nullptr) next = std::min(next, each.parts->lookout()->due());
    }
    if (has_ended()) return network_.clock().now();
    detail::check(next != time_point::max(), "a running rank has a timer");
    return next;
  }

  std::optional<error> failure_;
  int status_ = 0;
  fabric::sim_network network_;
  time_point start_ = network_.clock().now();
  std::deque<mishap> mishaps_;
  std::vector<member> members_;
};

result<> check_options(const cluster_options& options) {
  if (options.ranks < 1)
    return error{errc::invalid_argument,
                 fmt::format("a cluster cannot have {} ranks", options.ranks)};
  if (options.ranks_per_host < 0)
    return error{errc::invalid_argument,
                 fmt::format("a host cannot have {} ranks", options.ranks_per_host)};
  for (const mishap& each : options.mishaps)
    if (each.rank < 0 || each.rank >= options.ranks)
      return error{errc::invalid_argument, fmt::format("a mishap names rank {} in a cluster of {}",
                                                       each.rank, options.ranks)};
  return options.settings.validate();
}

}  // namespace

result<int> cluster::run(const application& app) const {
  if (const result<> valid = check_options(options_); !valid) return valid.error();
  if (const result<> types = detail::check_registered_elements(); !types) return types.error();
  std::optional<simulation> job;
  if (const result<> made = detail::attempt<void>([&] { job.emplace(options_); }); !made)
    return made.error();
  return job->run(app);
}

}  // namespace odeon::testing
