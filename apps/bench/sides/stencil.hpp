// The graph of the row `task-grain`, after Task Bench's 1-D stencil: each core has a column of
// tasks, and each task needs the outputs of both columns from the step before.

#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdint>

#include "side.hpp"

namespace bench {

/// The length of a task, which is 0 once there is a figure, and the number of steps.
using graph_size = std::array<std::uint64_t, 2>;

/// One chain of multiplications, which no compiler or processor can shorten.
[[gnu::noinline]] inline std::uint64_t stencil_task(std::uint64_t own, std::uint64_t other,
                                                    std::uint64_t length) {
  std::uint64_t value = own + 2 * other;
  for (std::uint64_t link = 0; link < length; ++link) value = (value ^ link) * 6364136223846793005U;
  return value + 1;
}

/// Lengthens the tasks until the graph spends half its time in them. Column c starts from c.
class grain_search {
 public:
  /// Starts the clock.
  graph_size next() {
    started_ = clock::now();
    return {figure_ == 0 ? length_ : 0, steps_};
  }

  /// With the last output of column 0.
  void record(std::uint64_t output) {
    constexpr int tries = 3;
    constexpr double seconds_for_a_graph = 0.02;
    constexpr double longest_task = 0.002;
    graph_ = std::min(graph_, seconds_for_a_step());
    if (++tried_ < tries) return;
    verify(output == serial_output(), "the graph gives what a loop gives");
    const double task = task_seconds();
    const double surplus = 2 * task - graph_;
    if (surplus >= 0)
      figure_ = task - (task - task_before_) * surplus / (surplus - surplus_before_);
    // Where the ranks share cores, no length may be enough.
    if (figure_ == 0 && task >= longest_task) figure_ = task;
    steps_ = static_cast<std::uint64_t>(std::clamp(seconds_for_a_graph / graph_, 2.0, 10'000.0));
    task_before_ = task;
    surplus_before_ = surplus;
    length_ += length_ / 2;
    tried_ = 0;
    graph_ = 1;
  }

  void print() const { print_figure(figure_ * 1e6, "us"); }

 private:
  using clock = std::chrono::steady_clock;

  [[nodiscard]] double seconds_for_a_step() const {
    return std::chrono::duration<double>{clock::now() - started_}.count() /
           static_cast<double>(steps_);
  }

  [[nodiscard]] std::uint64_t serial_output() const {
    std::uint64_t first = 0;
    std::uint64_t second = 1;
    for (std::uint64_t step = 0; step < steps_; ++step) {
      const std::uint64_t next = stencil_task(first, second, length_);
      second = stencil_task(second, first, length_);
      first = next;
    }
    return first;
  }

  /// Of one task with nothing around it.
  double task_seconds() {
    double best = 1;
    for (int round = 0; round < 3; ++round) {
      started_ = clock::now();
      for (std::uint64_t step = 0; step < steps_; ++step) kept_ = stencil_task(kept_, 0, length_);
      best = std::min(best, seconds_for_a_step());
    }
    return best;
  }

  clock::time_point started_;
  std::uint64_t length_ = 16;
  std::uint64_t steps_ = 100;
  int tried_ = 0;
  double graph_ = 1;
  /// At the length before: a task's time, and by how much twice that was above a step's.
  double task_before_ = 0;
  double surplus_before_ = -1;
  double figure_ = 0;
  volatile std::uint64_t kept_ = 0;
};

}  // namespace bench
