#include "life/process.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "metrics/families.hpp"
#include "odeon/personas/detail/persona_core.hpp"
#include "placement/memory_limit.hpp"
#include "placement/placement.hpp"
#include "rpc/function_table.hpp"
#include "start/launchers.hpp"
#include "start/survey.hpp"
#include "start/this_process.hpp"
#include "start/transport_choice.hpp"

namespace odeon::detail {

process::process(meeting& talks, surroundings outside, fault_plan* faults) {
  config& settings = outside.settings;
  const bool embedded = outside.embedded_in != nullptr;
  topology machine;
  talks.attempt([&] {
    settings.validate().value();
    check_registered_elements().value();
    machine = read_topology().value();
  });
  survey ranks = take_survey(
      talks,
      fmt::format("{}-{:x}", binary_identity(), libraries_identity() + function_table_hash()),
      settings);

  if (settings.scheduler == "auto") settings.scheduler = embedded ? "manual" : "floating";
  if (settings.global_memory == 0)
    settings.global_memory = memory_limit_bytes() / ranks.local_ranks.size();
  placement_ = embedded ? place_embedded(machine, ranks.shape, settings)
                        : place_rank(machine, ranks.shape, settings);
  settings.workers = static_cast<int>(placement_.worker_cpus.size());
  outside.neighbours = by_nearness(machine, placement_.worker_cpus);
  const auto tap = [&](bool is_sentinel) -> fabric::fault_filter* {
    if (faults == nullptr) return nullptr;
    return &taps_[is_sentinel ? 1 : 0].emplace(*faults, talks.rank(), is_sentinel, clock_);
  };
  endpoint_ = open_endpoint(talks, ranks, settings, placement_.cpus,
                            {tap(false), faults != nullptr && faults->has_datagrams()});
  if (talks.size() > 1)
    watch_post_ =
        open_watch_post(talks, ranks, settings, *endpoint_, tap(true), outside.watch_post);
  if (faults != nullptr) {
    outside.disk = faults->gate_for(talks.rank());
    for (std::size_t other = 0; watch_post_ && other < ranks.job.members.size(); ++other) {
      faults->introduce(static_cast<int>(other), ranks.job.members[other].address);
      faults->introduce(static_cast<int>(other), (*outside.watch_post.addresses)[other]);
    }
  }

  outside.rank = talks.rank();
  outside.size = talks.size();
  outside.incarnation = ranks.job.members[static_cast<std::size_t>(talks.rank())].incarnation;
  qos::fill_random(std::as_writable_bytes(std::span{&outside.seed, 1}));
  outside.oversubscribed = placement_.oversubscribed;
  outside.time = &clock_;
  outside.endpoint = endpoint_.get();
  outside.localise = localiser(machine, placement_.cpus);
  const std::vector<int> nodes = nodes_of(machine, placement_.cpus);
  outside.numa_node = nodes.empty() ? 0 : nodes.front();
  // They may use any core near the rank's memory: a neighbour that waits for them leaves its own.
  outside.on_disk = [this, cpus = cpus_near(machine, nodes)](disk_lane lane, callback work) {
    disk_threads_[static_cast<std::size_t>(lane)].run(cpus, std::move(work));
  };
  add_reports(outside);
  if (settings.stats || !settings.trace.empty()) {
    recorder_.emplace(settings, talks, *endpoint_, ranks.job);
    add_recorder(outside);
  }
  talks.attempt([&] {
    rank_ = std::make_unique<rank>(std::move(outside),
                                   std::make_shared<const roster>(std::move(ranks.job)));
    if (recorder_) recorder_->attach(rank_->host().engine());
    start_exporter();
  });
}

void process::add_reports(surroundings& outside) {
  outside.shut_out = [self = outside.rank,
                      as_json = outside.settings.log_format == "json"](const error& cause) {
    print_failure(self, cause.what(), as_json);
    std::_Exit(1);
  };
  outside.report_loss = [this](int lost, const error& cause) {
    rank_->services().log().write(log_level::warning, lost,
                                  fmt::format("{}; the job goes on", cause.what()));
  };
  outside.on_service = [this, tell = std::move(outside.on_service)](service_phase phase) {
    phase_.store(phase);
    if (tell) tell(phase);
  };
}

void process::add_recorder(surroundings& outside) {
  outside.recording = &*recorder_;
  outside.fail = [this, fail = std::move(outside.fail)](const error& cause) {
    persona_core::record_turn();
    recorder_->write_all();
    fail(cause);
  };
  outside.on_finished = [this, tell = std::move(outside.on_finished)](int status) {
    // The last of `app` may have run in this very turn.
    persona_core::record_turn();
    recorder_->end_trace();
    tell(status);
  };
}

void process::start_exporter() {
  const surroundings& outside = rank_->outside();
  if (outside.settings.metrics.empty()) return;
  const auto up_to_here = std::span{rank_->host().net().job().members}.first(
      static_cast<std::size_t>(outside.rank) + 1);
  const auto on_this_host =
      std::ranges::count(up_to_here, up_to_here.back().host, &roster::member::host);
  const auto metrics = [this] {
    const auto lost =
        std::ranges::count_if(rank_->host().net().connections(), &connection::is_lost);
    return metrics_text(rank_->services().local_status(), static_cast<std::size_t>(lost));
  };
  exporter_.emplace(outside.settings.metrics, static_cast<int>(on_this_host) - 1,
                    exporter::sources{metrics, [this] { return health(); }});
  rank_->services().log().write(log_level::info, -1, "metrics at " + exporter_->address());
}

exporter::health process::health() const noexcept {
  const std::optional<service_phase> phase = phase_.load();
  if (!phase) return {true, "running"};
  if (phase == service_phase::serving) return {true, "serving"};
  return {false, phase == service_phase::starting ? "starting" : "draining"};
}

process::~process() {
  stop_threads();
}

void process::start_threads(int first_worker) {
  for (int worker = first_worker; worker < rank_->outside().settings.workers; ++worker)
    threads_.emplace_back([this, worker] { work(worker); });
  if (rank_->mode() == scheduler_mode::dedicated)
    threads_.emplace_back(
        [this] { run_on(placement_.scheduler_cpu, [this] { rank_->host().run_scheduler(); }); });
}

void process::start_sentinel(bootstrap& line) {
  if (rank_->lookout() == nullptr) return;
  if (rank_->host().net().settings().survives) line.allow_death();
  // A handler of the program's could keep it from answering.
  const signals_blocked for_the_thread;
  sentinel_thread_ = std::jthread{[this, lookout = rank_->lookout()](const std::stop_token& stop) {
    if (const result<> ended = attempt<void>([&] { lookout->work(stop); }); !ended)
      rank_->outside().fail(ended.error());
  }};
}

void process::work(int worker) noexcept {
  run_on(placement_.worker_cpus[static_cast<std::size_t>(worker)],
         [this, worker] { rank_->host().work(worker); });
}

void process::stop_threads() noexcept {
  if (rank_) rank_->host().stop();
  threads_.clear();
  sentinel_thread_ = {};
  for (disk_thread& each : disk_threads_) each.stop();
}

void process::conclude() {
  stop_threads();
  if (recorder_) recorder_->conclude(rank_->host());
}

bool process::is_disk_thread(int id) const noexcept {
  return std::ranges::count(disk_threads_, id, &disk_thread::id) != 0;
}

void process::run_on(const cpu_list& cpus, const std::function<void()>& loop) noexcept {
  try {
    bind_this_thread(cpus).value();
    loop();
  } catch (...) {
    rank_->outside().fail(to_error(std::current_exception()));
  }
}

}  // namespace odeon::detail
