#pragma once

#include <cstdint>

#include "odeon/fabric/clock.hpp"

namespace odeon {
struct statistics;
}

namespace odeon::detail {

/// The unstarted tasks of a rank, which the layer above keeps for the workers. A `worker` of -1 is
/// any thread of a rank that has none. Any thread may call the rest.
class task_source {
 public:
  /// Whether that worker has a task to run, which it may have stolen just now.
  virtual bool find(int worker, bool may_steal) = 0;
  /// Runs its tasks for one turn from `start`, but no more than `most`, with the calling code's
  /// executor as theirs.
  virtual void run(int worker, int most, time_point start) = 0;

  /// Ordered with each fork, for a worker that is about to sleep.
  [[nodiscard]] virtual bool has_any() const = 0;
  /// How many were ever queued, and how many of those have been started, dropped or lent.
  [[nodiscard]] virtual std::uint64_t added() const = 0;
  [[nodiscard]] virtual std::uint64_t ended() const = 0;
  virtual void add_counts(statistics& sum) const = 0;

 protected:
  ~task_source() = default;
};

}  // namespace odeon::detail
