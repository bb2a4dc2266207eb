#pragma once

#include <array>
#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <thread>
#include <vector>

#include "life/disk_thread.hpp"
#include "life/rank.hpp"
#include "metrics/exporter.hpp"
#include "odeon/runtime/detail/cpu_shares.hpp"
#include "start/meeting.hpp"
#include "testing/fault_plan.hpp"
#include "trace/rank_recorder.hpp"

namespace odeon::detail {

/// One rank on real threads and a real network. It belongs to the thread that made it, except where
/// marked.
class process {
 public:
  /// Collective. `outside` has the settings as they were asked for, and whatever depends on the
  /// kind of program: `args`, `embedded_in`, `fail` and the functions from `outside_threads` on.
  /// `faults` must outlive it, unless it is null.
  process(meeting& talks, surroundings outside, fault_plan* faults = nullptr);
  process(const process&) = delete;
  process& operator=(const process&) = delete;
  ~process();

  /// Starts the workers from `first_worker` on, and a dedicated scheduler.
  void start_threads(int first_worker);
  /// After the last round of the meeting, when every rank is sure to answer. From then on the job
  /// may outlive this process, which `line` is told.
  void start_sentinel(bootstrap& line);
  /// Binds the calling thread and makes it that worker, until the node stops.
  void work(int worker) noexcept;
  /// Stops the node, and waits for the threads.
  void stop_threads() noexcept;
  /// The same for a job that has ended in order, which also completes its trace and statistics.
  void conclude();

  /// Any thread.
  [[nodiscard]] bool is_disk_thread(int id) const noexcept;
  /// Any thread. If the ranks fail together, making the rank is one of their steps.
  [[nodiscard]] rank& parts() const noexcept { return *rank_; }

 private:
  void add_reports(surroundings& outside);
  void add_recorder(surroundings& outside);
  void start_exporter();
  [[nodiscard]] exporter::health health() const noexcept;
  void run_on(const cpu_list& cpus, const std::function<void()>& loop) noexcept;

  real_clock clock_;
  placement placement_;
  /// Of the two endpoints.
  std::array<std::optional<fault_plan::tap>, 2> taps_;
  std::unique_ptr<fabric::endpoint> endpoint_;
  std::unique_ptr<fabric::endpoint> watch_post_;
  std::optional<rank_recorder> recorder_;
  std::array<disk_thread, 2> disk_threads_;
  std::atomic<std::optional<service_phase>> phase_{};
  std::unique_ptr<rank> rank_;
  std::optional<exporter> exporter_;
  std::vector<std::jthread> threads_;
  std::jthread sentinel_thread_;
};

}  // namespace odeon::detail
