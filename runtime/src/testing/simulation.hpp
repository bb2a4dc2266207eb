#pragma once

#include <array>
#include <functional>
#include <queue>
#include <vector>

#include "odeon/fabric/sim_network.hpp"

namespace odeon::detail {

class simulated_job;

/// The clock and the networks that some jobs share. It steps their threads, in rounds.
class simulation {
 public:
  explicit simulation(std::uint64_t seed);

  [[nodiscard]] fabric::sim_network& network(bool datagrams) noexcept {
    return datagrams ? datagrams_ : reliable_;
  }
  [[nodiscard]] time_point now() noexcept { return reliable_.clock().now(); }
  [[nodiscard]] std::uint64_t digest() const noexcept { return digest_; }

  /// For as long as it lives.
  void add(simulated_job& job) { jobs_.push_back(&job); }
  void remove(simulated_job& job) { std::erase(jobs_, &job); }
  /// There is a round at that time.
  void wake_at(time_point due) { alarms_.push(due); }

  /// Gives false if the limit comes first, or nothing can happen any more.
  bool run_until(const std::function<bool()>& is_done, time_point limit);

 private:
  struct thread {
    simulated_job* job;
    int rank;
    int number;
  };

  bool run_round();
  [[nodiscard]] time_point next_event();

  std::uint64_t seed_;
  fabric::sim_network reliable_;
  fabric::sim_network datagrams_;
  std::vector<simulated_job*> jobs_;
  std::vector<thread> threads_;
  std::priority_queue<time_point, std::vector<time_point>, std::greater<>> alarms_;
  std::uint64_t digest_ = 0;
  bool is_running_ = false;
};

}  // namespace odeon::detail
