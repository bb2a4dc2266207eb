#pragma once

#include <sys/resource.h>
#include <sys/types.h>

#include <map>

#include "exit_cause.hpp"
#include "program.hpp"
#include "roster.hpp"
#include "signals.hpp"

namespace odeon::command {

/// The parent of a job's ranks. It starts them, serves them, and outlives all that they start.
class keeper {
 public:
  /// `front` is the process that the user started, and this one's parent.
  keeper(int size, const signal_reader& signals, pid_t front, bool prints_json);
  keeper(const keeper&) = delete;
  keeper& operator=(const keeper&) = delete;
  ~keeper();

  /// How many it opens at most, for a job of that size.
  static std::size_t descriptors_for(int size) noexcept;

  /// Returns the job's exit status, having said why if the job failed. The ranks start with
  /// `descriptors` as their `ulimit -n`.
  int run(const program& each, const rlimit& descriptors);

 private:
  /// Each gives the job's exit status.
  int end_in_order();
  int end_in_failure();
  /// Returns the `errno` of a failed `exec`, or else 0.
  int start(int rank, const program& each);
  /// In the child. It returns `errno` if it cannot.
  [[nodiscard]] int become_rank(int rank, const program& each, int launcher_socket) const;
  /// Waits for events until `limit` at most, and handles them.
  void step(time_point limit);
  void stop_ranks();
  void take_signals();
  void forward(caught_signal signal);
  /// Returns whether the job is a service, which then ends by itself.
  bool start_drain();
  void reap();

  int size_;
  const signal_reader& signals_;
  pid_t front_;
  bool prints_json_;
  exit_cause outcome_;
  roster roster_;
  std::map<pid_t, int> running_;
  rlimit ranks_descriptors_{};
  /// When each signal for the ranks last came here directly, until the front has relayed it too.
  std::map<int, time_point> seen_directly_;
  int stop_signal_ = SIGTERM;
  time_point drain_deadline_ = time_point::max();
};

}  // namespace odeon::command
