#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "collective_cases.hpp"
#include "stopwatch.hpp"

namespace bench {

/// One rank's arrays for a case of `collectives`, and the method that both sides follow:
///
///     trial.begin(next);
///     while (const auto calls = trial.before_batch(broadcast(trial.next_batch()))) {
///       run(calls);  // `trial.advance()` follows each call
///       barrier();
///       trial.after_batch();
///     }
///
/// The first and the last batch are single calls on fresh arrays, which are checked and not timed.
/// Those between them warm up, until one is long enough to give the figure.
///
/// No rank may run ahead, or the figure would be a pipelined rate and not a latency. So the root
/// moves on by one rank with each call, and every second scan runs over the ranks in reverse. On
/// two ranks that makes a ping-pong. On more, a call can still overlap the end of the one before.
class collective_trial {
 public:
  collective_trial(int rank, int ranks, std::chrono::milliseconds time_per_case)
      : rank_{rank},
        ranks_{ranks},
        pace_{.aim = time_per_case, .least_operations = 4, .least_batches = 3} {}

  void begin(const collective_case& next);
  /// How many calls to time next, or 0 for none. Only rank 0's answer counts.
  std::uint64_t next_batch();
  /// Takes rank 0's answer, and fills the arrays if the batch is one that is checked. Returns how
  /// many calls to make, which is 0 after the last batch.
  std::uint64_t before_batch(std::uint64_t timed_calls);
  /// Checks such a batch's output.
  void after_batch() const;
  /// Prints `NAME BYTES MICROSECONDS` on rank 0.
  void print() const;

  void advance() {
    if (++root_ == ranks_) root_ = 0;
    is_reversed_ = !is_reversed_;
  }

  [[nodiscard]] int root() const { return root_; }
  [[nodiscard]] bool is_reversed() const { return is_reversed_; }
  [[nodiscard]] bool is_checked() const { return is_checked_; }
  /// The doubles in a block.
  [[nodiscard]] std::size_t count() const { return case_.bytes / sizeof(double); }

  std::vector<double> input;
  /// A broadcast and an echo use only this array.
  std::vector<double> output;

 private:
  void fill();
  [[nodiscard]] double given(int rank, std::size_t index) const;
  /// What the first element of a block of the output must be, and the step to each next one.
  [[nodiscard]] std::pair<double, double> expected(int block) const;

  int rank_;
  int ranks_;
  pace pace_;
  collective_case case_{};
  stopwatch watch_;
  enum class stage { fresh, running, ended } stage_ = stage::fresh;
  int root_ = 0;
  bool is_reversed_ = false;
  bool is_checked_ = false;
  int checked_root_ = 0;
  bool checked_in_reverse_ = false;
  /// Makes the inputs of each check differ from all before.
  int checks_ = 0;
};

/// `sum[i] += term[i]`, compiled for vector instructions.
void add_to(std::span<double> sum, std::span<const double> term);

}  // namespace bench
