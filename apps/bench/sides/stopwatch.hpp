#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

namespace bench {

/// Times an operation for about a fifth of a second, however fast it is:
///
///     while (const auto operations = watch.next_batch()) run(operations);
///
/// Batches grow until one is long enough. Only that one counts; those before it warm up.
class stopwatch {
 public:
  using clock = std::chrono::steady_clock;

  /// Ends the batch before. Returns how many operations to run next, or 0 once it has its figure.
  std::uint64_t next_batch(clock::time_point now = clock::now()) {
    last_ = now - started_;
    started_ = now;
    // The first operation opens connections, so its time says nothing about the next.
    if (++batches_ <= 2) return operations_ = batches_;
    if (last_ >= enough && batches_ > 4) return 0;
    const double growth = std::min(aim / last_, 10.0);
    return operations_ = static_cast<std::uint64_t>(growth * static_cast<double>(operations_)) + 1;
  }

  /// Of one operation in the last batch.
  [[nodiscard]] double seconds() const { return last_.count() / static_cast<double>(operations_); }

 private:
  using interval = std::chrono::duration<double>;

  static constexpr interval aim{0.2};
  static constexpr interval enough{0.15};

  clock::time_point started_;
  interval last_{};
  std::uint64_t batches_ = 0;
  std::uint64_t operations_ = 0;
};

}  // namespace bench
