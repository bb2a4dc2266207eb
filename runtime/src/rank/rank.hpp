#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "arrays/rank_arrays.hpp"
#include "calls/dispatcher.hpp"
#include "collectives/quiescence.hpp"
#include "collectives/team_table.hpp"
#include "odeon/runtime/config.hpp"
#include "odeon/runtime/detail/rank/io_support.hpp"
#include "odeon/runtime/run.hpp"
#include "odeon/runtime/runtime.hpp"
#include "rank/remaining_work.hpp"
#include "resilience/deadlock_watch.hpp"
#include "resilience/failure_detector.hpp"
#include "resilience/reach_watch.hpp"
#include "services/rank_services.hpp"
#include "tasks/task_pool.hpp"

namespace odeon::detail {

/// All that a rank takes from outside, real or simulated. Any thread may call the functions.
struct surroundings {
  config settings;  ///< With `workers`, `scheduler` and `global_memory` decided.
  int rank = 0;
  int size = 1;
  std::uint64_t incarnation = 0;
  std::uint64_t seed = 0;
  bool oversubscribed = false;
  int numa_node = 0;
  /// For each worker, the others, nearest first. Left empty, they are all alike.
  std::vector<std::vector<int>> neighbours{};
  std::vector<std::string> args;
  const clock* time = nullptr;
  fabric::endpoint* endpoint = nullptr;
  /// Without an endpoint, nothing watches the other ranks.
  detector_endpoint detection{};
  /// The runtime that another program has made, if this rank is to stand behind it. The thread that
  /// makes the rank then holds its master.
  runtime* embedded_in = nullptr;
  /// Only under test.
  std::shared_ptr<disk_gate> disk{};
  /// Only in a simulation: the network on which its jobs call each other.
  fabric::sim_network* simulated = nullptr;
  /// Only for a trace or statistics.
  recorder* recording = nullptr;

  /// Makes untouched shared pages prefer the NUMA nodes of this rank's CPUs.
  std::function<void(std::span<std::byte>)> localise;
  /// Runs work that may block, in order within its lane.
  std::function<void(disk_lane, callback)> on_disk;
  /// Ends the job. It returns only in a simulation.
  std::function<void(const error&)> fail;
  /// Ends this rank alone, which the others have taken for dead. It returns as `fail` does.
  std::function<void(const error&)> shut_out;
  /// A rank is lost, and the job goes on. Only the first of the survivors is told.
  std::function<void(int lost, const error&)> report_loss;
  std::function<bool()> outside_threads;
  /// This rank's `app` has returned. It may be empty.
  std::function<void()> on_returned{};
  /// So has every other rank's. It may be empty.
  std::function<void()> on_all_returned{};
  /// The job has no work left, and this rank's actors are being told to quit.
  std::function<void()> on_leaving;
  /// They have. The rank must go on stepping until every other has got this far.
  std::function<void(int status)> on_finished;
  /// They all have, apart from the `lost`, and need nothing more of this rank. Only a rank that
  /// `parts_by_itself` finds that out.
  std::function<void(const std::vector<int>& lost)> on_parted;
  /// Called on the master. It may be empty.
  std::function<void(service_phase)> on_service{};
};

/// The parts behind one `odeon::runtime`, and its life from `app` to the last actor. It starts no
/// thread and never blocks: whoever owns it steps its workers.
class rank {
 public:
  rank(surroundings outside, std::shared_ptr<const roster> job);
  rank(const rank&) = delete;
  rank& operator=(const rank&) = delete;
  ~rank();

  static rank& of(runtime& face) noexcept { return *face.parts_; }

  /// Queues `app`, which must outlive the rank, on the master persona.
  void launch(const application& app);
  /// For an embedded rank: queues what follows `app`. A rank that `may_give_up`
  /// first opens a link to every other, so that they all notice if it goes.
  void launch_exit(bool may_give_up);

  /// The loop of the standby thread.
  void stand_by(const std::stop_token& stop);

  [[nodiscard]] const surroundings& outside() const noexcept { return outside_; }
  [[nodiscard]] scheduler_mode mode() const noexcept;
  /// Otherwise its launcher tells it when all have finished.
  [[nodiscard]] bool parts_by_itself() const noexcept;
  /// Null if it has none. Its owner steps it, on any one thread.
  [[nodiscard]] failure_detector* detector() noexcept { return detector_ ? &*detector_ : nullptr; }
  /// From `app`. Any thread.
  [[nodiscard]] bool has_returned() const noexcept { return has_returned_.load(); }
  [[nodiscard]] actor_rank& host() noexcept { return *host_; }
  [[nodiscard]] team_table& teams() noexcept { return teams_; }
  [[nodiscard]] task_pool& tasks() noexcept { return tasks_; }
  [[nodiscard]] rank_arrays& arrays() noexcept { return arrays_; }
  [[nodiscard]] quiescence& quiet() noexcept { return quiescence_; }
  [[nodiscard]] rank_services& services() noexcept { return services_; }
  [[nodiscard]] const std::shared_ptr<closer_list>& closers() const noexcept { return closers_; }
  [[nodiscard]] std::uint64_t random() noexcept;
  [[nodiscard]] loss_listeners& losses() noexcept { return losses_; }

  /// For actors that are still alive at the end of the grace period. Any thread.
  [[nodiscard]] error overstay() const;
  /// For a master that has had no turn since the grace for work ran out. Any thread.
  [[nodiscard]] error stuck_master() const { return remaining_.stuck_master(); }
  [[nodiscard]] std::string describe_waits() const;

 private:
  [[nodiscard]] service_needs needs_of_services();
  /// On the master. The job fails if `life` does.
  void start(task<> life);
  task<> live(const application& app);
  task<> leave(bool may_give_up);
  task<> wind_down(int status);
  task<> dismiss_actors();
  task<> part();
  void on_loss(const peer_link& link);
  /// Any thread.
  void on_unhandled(const error& cause);
  [[nodiscard]] result<> check_unhandled();

  surroundings outside_;
  std::atomic<std::uint64_t> random_state_;
  std::optional<int> status_;
  std::atomic<bool> serves_{false};
  std::atomic<bool> has_returned_{false};
  std::atomic<bool> is_closing_{false};
  std::mutex unhandled_lock_;
  /// The first failure that it has logged and served on after.
  result<> unhandled_;
  loss_listeners losses_;
  const std::shared_ptr<closer_list> closers_ = std::make_shared<closer_list>();
  runtime own_face_;
  runtime& face_;
  dispatcher calls_;
  task_pool tasks_;
  rank_arrays arrays_{face_, losses_};
  rank_services services_{needs_of_services()};
  /// Destroyed first of all: the tasks that then unwind may touch any other part.
  std::unique_ptr<actor_rank> host_;
  team_table teams_;
  quiescence quiescence_;
  deadlock_watch deadlock_watch_;
  waves exit_waves_;
  remaining_work remaining_{*host_, calls_, quiescence_, exit_waves_, outside_.settings};
  std::optional<failure_detector> detector_;
  std::optional<reach_watch> reach_watch_;
};

}  // namespace odeon::detail
