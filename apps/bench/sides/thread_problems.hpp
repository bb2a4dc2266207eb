// What Odeon, oneTBB and OpenMP compute in the rows `fork-join` and `loops`.

#pragma once

#include <charconv>
#include <chrono>
#include <cstdint>
#include <stdexcept>
#include <string_view>
#include <vector>

#include "side.hpp"

namespace bench {

/// A run on the first starts the threads, and one on the second is timed.
inline constexpr int warm_fibonacci = 27;
inline constexpr int timed_fibonacci = 32;

inline void print_fibonacci(stopwatch::clock::time_point start, long found) {
  const std::chrono::duration<double> taken = stopwatch::clock::now() - start;
  verify(found == 2'178'309, "that is the 32nd Fibonacci number");
  print_figure(taken.count(), "s");
}

/// Either `y += a x`, or the dot product of the two. Its numbers are whole, so sums are exact.
class loop_problem {
 public:
  /// `size` is the number of doubles in each array, in digits.
  explicit loop_problem(std::string_view size) {
    std::size_t count = 0;
    if (std::from_chars(size.begin(), size.end(), count).ptr != size.end() || count == 0)
      throw std::invalid_argument{"the second argument must be a count of doubles"};
    y.assign(count, 1);
    for (std::size_t index = 0; index < count; ++index) x.push_back(static_cast<double>(index % 7));
    for (const double each : x) dot_ += each;
  }

  [[nodiscard]] std::int64_t size() const { return std::ssize(x); }

  /// As `stopwatch::next_batch`.
  std::uint64_t next_batch() {
    const std::uint64_t loops = watch_.next_batch();
    loops_ += static_cast<double>(loops);
    return loops;
  }

  void check_dot(double found) const { verify(found == dot_, "the dot product has every term"); }
  void check_updates() const {
    for (std::size_t index = 0; index < x.size(); ++index)
      verify(y[index] == 1 + loops_ * factor * x[index], "each loop has updated each element once");
  }
  void print() const { print_latency(watch_); }

  static constexpr double factor = 3;
  std::vector<double> x;
  std::vector<double> y;

 private:
  stopwatch watch_{{.aim = std::chrono::milliseconds{50}}};
  double dot_ = 0;
  double loops_ = 0;
};

}  // namespace bench
