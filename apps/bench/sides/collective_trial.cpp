#include "collective_trial.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <stdexcept>

namespace bench {

void collective_trial::begin(const collective_case& next) {
  using enum collective;
  case_ = next;
  watch_ = stopwatch{pace_};
  stage_ = stage::fresh;
  root_ = 0;
  is_reversed_ = false;
  const collective kind = next.kind;
  const std::size_t all = count() * static_cast<std::size_t>(ranks_);
  input.resize(kind == reduce_scatter || kind == scatter || kind == alltoall ? all : count());
  output.resize(kind == gather || kind == allgather || kind == alltoall ? all : count());
}

std::uint64_t collective_trial::next_batch() {
  return stage_ == stage::running ? watch_.next_batch() : 0;
}

std::uint64_t collective_trial::before_batch(std::uint64_t timed_calls) {
  is_checked_ = timed_calls == 0;
  if (!is_checked_ || stage_ == stage::ended) return timed_calls;
  stage_ = stage_ == stage::fresh ? stage::running : stage::ended;
  if (stage_ == stage::ended) {
    root_ = ranks_ - 1;
    is_reversed_ = true;
  }
  fill();
  return 1;
}

void collective_trial::fill() {
  ++checks_;
  checked_root_ = root_;
  checked_in_reverse_ = is_reversed_;
  const double first = given(rank_, 0);
  for (int index = 0; double& each : input) each = first + index++;
  const bool sends_output = (case_.kind == collective::broadcast && rank_ == root_) ||
                            (case_.kind == collective::echo && rank_ == 0);
  if (sends_output) {
    output = input;
  } else {
    std::ranges::fill(output, -1.0);
  }
}

/// Whole numbers, so that a sum is exact in any order.
double collective_trial::given(int rank, std::size_t index) const {
  return 1e9 * (rank + 1) + checks_ + static_cast<double>(index);
}

std::pair<double, double> collective_trial::expected(int block) const {
  const std::size_t own_block = count() * static_cast<std::size_t>(rank_);
  const auto sum_over = [&](int first, int end, std::size_t index) {
    double sum = 0;
    for (int rank = first; rank < end; ++rank) sum += given(rank, index);
    return std::pair<double, double>{sum, end - first};
  };
  switch (case_.kind) {
    case collective::allreduce:
    case collective::reduce:
      return sum_over(0, ranks_, 0);
    case collective::reduce_scatter:
      return sum_over(0, ranks_, own_block);
    case collective::scan:
      return checked_in_reverse_ ? sum_over(rank_, ranks_, 0) : sum_over(0, rank_ + 1, 0);
    case collective::broadcast:
      return {given(checked_root_, 0), 1};
    case collective::scatter:
      return {given(checked_root_, own_block), 1};
    case collective::alltoall:
      return {given(block, own_block), 1};
    default:
      return {given(block, 0), 1};
  }
}

void collective_trial::after_batch() const {
  const bool only_at_root = case_.kind == collective::reduce || case_.kind == collective::gather;
  if (!is_checked_ || (only_at_root && rank_ != checked_root_)) return;
  if (case_.kind == collective::echo && rank_ != 0) return;
  int block = 0;
  for (std::span rest{output}; !rest.empty(); rest = rest.subspan(count())) {
    const auto [first, step] = expected(block++);
    for (int index = 0; const double each : rest.first(count())) {
      if (each == first + step * index++) continue;
      throw std::runtime_error{
          fmt::format("wrong result: {} of {} bytes, on rank {}", case_.name, case_.bytes, rank_)};
    }
  }
}

void collective_trial::print() const {
  if (rank_ != 0) return;
  fmt::print("{} {} {:.6g}\n", case_.name, case_.bytes, watch_.seconds() * 1e6);
  static_cast<void>(std::fflush(stdout));
}

void add_to(std::span<double> sum, std::span<const double> term) {
  for (std::size_t index = 0; index < sum.size(); ++index) sum[index] += term[index];
}

}  // namespace bench
