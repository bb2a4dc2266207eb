#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "launch/meeting.hpp"
#include "launch/watchdog.hpp"
#include "observation/exporter.hpp"
#include "observation/rank_recorder.hpp"
#include "odeon/runtime/detail/launch/cpu_shares.hpp"
#include "rank/disk_thread.hpp"
#include "rank/fault_source.hpp"
#include "rank/rank.hpp"

namespace odeon::detail {

struct survey;

/// One rank on real threads and a real network. It belongs to the thread that made it, except where
/// marked.
class process {
 public:
  /// For a step that takes no time unless the program's own code holds it up.
  static constexpr duration usual_slack = std::chrono::seconds{3};
  /// For one that waits for a disk, a library or other hosts.
  static constexpr duration long_slack = std::chrono::seconds{30};

  /// Collective. `outside` has the settings as they were asked for, and whatever depends on the
  /// kind of program: `args`, `embedded_in`, `fail` and the functions from `outside_threads` on.
  /// `faults` must outlive it, unless it is null.
  process(meeting& talks, surroundings outside, fault_source* faults = nullptr);
  process(const process&) = delete;
  process& operator=(const process&) = delete;
  ~process();

  /// Starts the workers from `first_worker` on, and a dedicated scheduler.
  void start_threads(int first_worker);
  /// After the last round of the meeting, when every rank is sure to answer. From then on the job
  /// may outlive this process, which `line` is told.
  void start_detector(bootstrap& line);
  /// Binds the calling thread and makes it that worker, until the rank stops.
  void work(int worker) noexcept;
  /// Begins a step of the rank's end, which is named as in "stopping the workers". The job fails
  /// unless the next begins, or the process is destroyed, within `exit_grace` and `slack`. Any
  /// thread.
  void begin_exit_step(const char* step, duration slack = usual_slack) noexcept;
  /// Stops the rank, and waits for the threads.
  void stop_threads() noexcept;
  /// For a job that has ended in order: stops the threads, and completes the statistics and the
  /// trace. It fails if some of the trace could not be written.
  result<> conclude();

  /// Any thread.
  [[nodiscard]] bool is_disk_thread(int id) const noexcept;
  /// Any thread. If the ranks fail together, making the rank is one of their steps.
  [[nodiscard]] rank& parts() const noexcept { return *rank_; }

 private:
  void limit_start(bootstrap& line, duration timeout);
  void open_endpoints(meeting& talks, survey& ranks, surroundings& outside, fault_source* faults);
  void add_reports(surroundings& outside);
  void add_recorder(surroundings& outside);
  void start_exporter();
  [[nodiscard]] exporter::health health() const noexcept;
  void run_on(const cpu_list& cpus, const std::function<void()>& loop) noexcept;

  /// These three outlast the rank, whose destruction they watch.
  std::function<void(const error&)> fail_;
  duration exit_grace_;
  watchdog watchdog_;
  real_clock clock_;
  placement placement_;
  /// Of the two endpoints.
  std::array<std::shared_ptr<fabric::fault_filter>, 2> filters_;
  std::unique_ptr<fabric::endpoint> endpoint_;
  std::unique_ptr<fabric::endpoint> detector_endpoint_;
  std::optional<rank_recorder> recorder_;
  std::array<disk_thread, 2> disk_threads_;
  std::atomic<std::optional<service_phase>> phase_{};
  std::unique_ptr<rank> rank_;
  std::optional<exporter> exporter_;
  std::vector<std::jthread> threads_;
  std::jthread detector_thread_;
};

}  // namespace odeon::detail
