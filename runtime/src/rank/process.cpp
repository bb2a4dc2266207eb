#include "rank/process.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "calls/function_table.hpp"
#include "launch/launchers.hpp"
#include "launch/placement/memory_limit.hpp"
#include "launch/placement/placement.hpp"
#include "launch/setting_values.hpp"
#include "launch/survey.hpp"
#include "launch/this_process.hpp"
#include "launch/transport_choice.hpp"
#include "observation/families.hpp"
#include "odeon/fabric/detail/base/descriptors.hpp"
#include "odeon/personas/detail/personas/persona_core.hpp"

namespace odeon::detail {

process::process(meeting& talks, surroundings outside, fault_source* faults)
    : fail_{outside.fail}, exit_grace_{outside.settings.exit_grace} {
  config& settings = outside.settings;
  const bool embedded = outside.embedded_in != nullptr;
  limit_start(talks.line(), settings.start_timeout);
  topology machine;
  talks.attempt([&] {
    settings.validate().value();
    // Libraries that run out as they start give other causes, such as a missing provider.
    constexpr std::size_t descriptors_to_start = 32;
    require_descriptors(descriptors_to_start, "a rank").value();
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
  open_endpoints(talks, ranks, outside, faults);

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

void process::limit_start(bootstrap& line, duration timeout) {
  // A membership's allgather is the program's own, and waits as long as the program wants.
  if (!line.has_launcher() || line.size() == 1 || timeout <= duration::zero()) return;
  watchdog_.arm(timeout, [&line, timeout] {
    line.give_up_waiting(
        fmt::format("the job has not started within start_timeout ({})", show_value(timeout)));
  });
}

void process::open_endpoints(meeting& talks, survey& ranks, surroundings& outside,
                             fault_source* faults) {
  const auto tap = [&](bool is_detector) -> fabric::fault_filter* {
    if (faults == nullptr) return nullptr;
    std::shared_ptr<fabric::fault_filter>& kept = filters_[is_detector ? 1 : 0];
    kept = faults->filter_for(talks.rank(), is_detector, clock_);
    return kept.get();
  };
  // The peer would otherwise wait for ever, or be taken for lost.
  const auto on_shortage = [this](const error& cause) {
    fail_({cause.code(), fmt::format("cannot open a link to another rank: {}", cause.what())});
  };
  endpoint_ =
      open_endpoint(talks, ranks, outside.settings, placement_.cpus,
                    {on_shortage, tap(false), faults != nullptr && faults->has_datagrams()});
  if (talks.size() > 1)
    detector_endpoint_ = open_detector_endpoint(talks, ranks, outside.settings, *endpoint_,
                                                {on_shortage, tap(true)}, outside.detection);
  if (faults == nullptr) return;
  outside.disk = faults->gate_for(talks.rank());
  for (std::size_t other = 0; detector_endpoint_ && other < ranks.job.members.size(); ++other) {
    faults->introduce(static_cast<int>(other), ranks.job.members[other].address);
    faults->introduce(static_cast<int>(other), (*outside.detection.addresses)[other]);
  }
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
    const auto lost = std::ranges::count_if(rank_->host().net().rank_links(), &peer_link::is_lost);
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
  begin_exit_step("stopping the server of metrics", long_slack);
  exporter_.reset();
  begin_exit_step("destroying the actor system, the rank's objects and its endpoints");
}

void process::begin_exit_step(const char* step, duration slack) noexcept {
  const result<> armed = attempt<void>([&] {
    watchdog_.arm(exit_grace_ + slack, [this, step, slack] {
      fail_({errc::timed_out,
             fmt::format("the end of the job is stuck: {} has taken exit_grace ({}) and {} more",
                         step, show_value(exit_grace_), show_value(slack))});
    });
  });
  if (!armed)
    fail_({errc::unavailable,
           fmt::format("cannot watch the end of the job: {}", armed.error().what())});
}

void process::start_threads(int first_worker) {
  for (int worker = first_worker; worker < rank_->outside().settings.workers; ++worker)
    threads_.emplace_back([this, worker] { work(worker); });
  if (rank_->outside().embedded_in == nullptr) {
    const signals_blocked for_the_thread;
    threads_.emplace_back([this](const std::stop_token& stop) { rank_->stand_by(stop); });
  }
  if (rank_->mode() == scheduler_mode::dedicated)
    threads_.emplace_back(
        [this] { run_on(placement_.scheduler_cpu, [this] { rank_->host().run_scheduler(); }); });
}

void process::start_detector(bootstrap& line) {
  watchdog_.disarm();
  if (rank_->detector() == nullptr) return;
  if (rank_->host().net().settings().survives) line.allow_death();
  // A handler of the program's could keep it from answering.
  const signals_blocked for_the_thread;
  detector_thread_ =
      std::jthread{[this, detector = rank_->detector()](const std::stop_token& stop) {
        if (const result<> ended = attempt<void>([&] { detector->work(stop); }); !ended)
          rank_->outside().fail(ended.error());
      }};
}

void process::work(int worker) noexcept {
  run_on(placement_.worker_cpus[static_cast<std::size_t>(worker)],
         [this, worker] { rank_->host().work(worker); });
}

void process::stop_threads() noexcept {
  begin_exit_step("stopping the workers");
  if (rank_) rank_->host().stop();
  threads_.clear();
  detector_thread_ = {};
  begin_exit_step("waiting for the disk", long_slack);
  for (disk_thread& each : disk_threads_) each.stop();
}

result<> process::conclude() {
  stop_threads();
  if (!recorder_) return {};
  begin_exit_step("writing the trace and the statistics", long_slack);
  return recorder_->conclude(rank_->host());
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
