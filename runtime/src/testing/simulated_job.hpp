#pragma once

#include <array>
#include <deque>
#include <memory>
#include <optional>
#include <vector>

#include "odeon/runtime/cluster.hpp"
#include "rank/rank.hpp"
#include "testing/fault_plan.hpp"
#include "testing/simulation.hpp"

namespace odeon::detail {

/// One life of a job's ranks in a simulation. All that it is given must outlive it.
class simulated_job {
 public:
  /// Where nothing can die, pings would only lengthen the run: so it may have no failure detectors.
  simulated_job(simulation& world, const testing::cluster_options& options, fault_plan& plan,
                std::uint64_t seed, bool has_detectors, application app);
  simulated_job(const simulated_job&) = delete;
  simulated_job& operator=(const simulated_job&) = delete;
  ~simulated_job();

  void befall(testing::mishap::kind what, int rank);
  [[nodiscard]] bool is_alive(int rank) const { return !member_at(rank).is_dead; }
  [[nodiscard]] detail::rank& parts_of(int rank) const { return *member_at(rank).parts; }
  [[nodiscard]] std::optional<result<int>> outcome() const;
  /// Whether any rank runs, or ever will by itself.
  [[nodiscard]] bool can_go_on() const;
  [[nodiscard]] std::string describe_waits() const;
  [[nodiscard]] std::uint64_t digest() const { return plan_.digest(); }

  // The rest is the simulation's.

  /// Returns whether it did anything, as `step` does.
  bool begin_round();
  /// Calls `visit(rank, thread)` for each thread that may take a step now.
  void for_each_thread(const auto& visit) const {
    for (int index = 0; const member& each : members_) {
      for (int number = 0; each.runs() && number < std::ssize(each.stalled_until); ++number)
        if (each.stalled_until[static_cast<std::size_t>(number)] <= world_.now())
          visit(index, number);
      ++index;
    }
  }
  bool step(int rank, int thread);
  [[nodiscard]] time_point next_event() const;

 private:
  struct member {
    [[nodiscard]] bool runs() const noexcept { return !is_paused && !is_dead; }

    /// Of the two endpoints.
    std::array<std::optional<fault_plan::tap>, 2> taps;
    std::unique_ptr<fabric::endpoint> endpoint;
    std::unique_ptr<fabric::endpoint> detection;
    std::unique_ptr<detail::rank> parts;
    /// For its workers, then a dedicated scheduler.
    std::vector<time_point> stalled_until;
    /// When each lane of its disk will have done all that it has been given.
    std::array<time_point, 2> disk_idle{};
    bool is_paused = false;
    bool is_dead = false;
    bool is_closed = false;
    bool has_finished = false;
  };

  [[nodiscard]] const member& member_at(int rank) const;
  std::unique_ptr<fabric::endpoint> open(int rank, bool is_detector);
  surroundings surroundings_of(int rank, std::uint64_t incarnation, std::uint64_t seed);
  static void bury(member& dead);

  simulation& world_;
  const testing::cluster_options& options_;
  fault_plan& plan_;
  std::uint64_t seed_;
  application app_;
  time_point start_ = world_.now();
  std::optional<error> failure_;
  int status_ = 0;
  std::deque<testing::mishap> mishaps_;
  std::vector<member> members_;
};

}  // namespace odeon::detail
