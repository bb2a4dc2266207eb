#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace bench {

/// How long a stopwatch runs.
struct pace {
  std::chrono::duration<double> aim{0.2};
  /// In the batch that counts.
  std::uint64_t least_operations = 1;
  std::uint64_t least_batches = 4;
};

/// Times an operation for about the time that its pace aims for, however fast it is:
///
///     while (const auto operations = watch.next_batch()) run(operations);
///
/// Batches grow until one is long enough. Only that one counts; those before it warm up.
class stopwatch {
 public:
  using clock = std::chrono::steady_clock;

  explicit stopwatch(pace chosen = {}) : pace_{chosen} {}

  /// Ends the batch before. Returns how many operations to run next, or 0 once it has its figure.
  std::uint64_t next_batch(clock::time_point now = clock::now()) {
    last_ = now - started_;
    started_ = now;
    // The first operation opens connections, so its time says nothing about the next.
    if (++batches_ <= 2) return operations_ = batches_;
    if (last_ >= 0.75 * pace_.aim && batches_ > pace_.least_batches) return 0;
    const double growth = std::min(pace_.aim / last_, 10.0);
    const auto wanted = static_cast<std::uint64_t>(growth * static_cast<double>(operations_)) + 1;
    return operations_ = std::max(wanted, pace_.least_operations);
  }

  /// Of one operation in the last batch.
  [[nodiscard]] double seconds() const { return last_.count() / static_cast<double>(operations_); }

 private:
  pace pace_;
  clock::time_point started_;
  std::chrono::duration<double> last_{};
  std::uint64_t batches_ = 0;
  std::uint64_t operations_ = 0;
};

}  // namespace bench
