// The baselines of `fork-join` and `loops`, on two threads: odeon-bench-threads WORKLOAD [COUNT
// WAY].

#include <oneapi/tbb/blocked_range.h>
#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/parallel_reduce.h>
#include <oneapi/tbb/task_group.h>

#include <experimental/simd>
#include <functional>
#include <map>

#include "thread_problems.hpp"

namespace bench {
namespace {

using arguments = std::span<char*>;
using range = tbb::blocked_range<std::int64_t>;

constexpr int threads = 2;

// NOLINTNEXTLINE(misc-no-recursion)
long fibonacci_in_groups(int n) {
  if (n < 2) return n;
  long left = 0;
  tbb::task_group group;
  group.run([&] { left = fibonacci_in_groups(n - 1); });
  const long right = fibonacci_in_groups(n - 2);
  group.wait();
  return left + right;
}

// NOLINTNEXTLINE(misc-no-recursion)
long fibonacci_in_pairs(int n) {
  if (n < 2) return n;
  long left = 0;
  long right = 0;
  tbb::parallel_invoke([&] { left = fibonacci_in_pairs(n - 1); },
                       [&] { right = fibonacci_in_pairs(n - 2); });
  return left + right;
}

std::string_view word_at(arguments words, std::size_t place) {
  return place < words.size() ? words[place] : "";
}

void fork_join(arguments words) {
  const auto fibonacci = word_at(words, 2) == "invoke" ? fibonacci_in_pairs : fibonacci_in_groups;
  fibonacci(warm_fibonacci);
  const auto start = stopwatch::clock::now();
  print_fibonacci(start, fibonacci(timed_fibonacci));
}

/// Repeats `with_openmp()` or `with_tbb(partitioner)`, as `way` says.
void time_loops(loop_problem& problem, std::string_view way, const auto& with_openmp,
                const auto& with_tbb) {
  const auto repeat = [&](const auto& loop) {
    while (auto loops = problem.next_batch())
      for (; loops > 0; --loops) loop();
  };
  if (way == "openmp") return repeat(with_openmp);
  if (way == "static") return repeat([&] { with_tbb(tbb::static_partitioner{}); });
  repeat([&] { with_tbb(tbb::auto_partitioner{}); });
}

void loop_for(arguments words) {
  loop_problem problem{word_at(words, 2)};
  const std::int64_t size = problem.size();
  const double* const x = problem.x.data();
  double* const y = problem.y.data();
  const auto with_openmp = [=] {
#pragma omp parallel for simd num_threads(threads) schedule(static)
    for (std::int64_t index = 0; index < size; ++index) y[index] += loop_problem::factor * x[index];
  };
  const auto update = [=](const range& part) {
    const std::int64_t end = part.end();
#pragma omp simd
    for (std::int64_t index = part.begin(); index < end; ++index)
      y[index] += loop_problem::factor * x[index];
  };
  time_loops(problem, word_at(words, 3), with_openmp, [&](const auto& partitioner) {
    tbb::parallel_for(range{0, size}, update, partitioner);
  });
  problem.check_updates();
  problem.print();
}

/// With four sums of two lanes each. g++ 12 makes slower code of `omp simd reduction`.
double dot(const double* x, const double* y, std::size_t count) {
  using lanes = std::experimental::fixed_size_simd<double, 8>;
  constexpr auto unaligned = std::experimental::element_aligned;
  lanes sums = 0;
  std::size_t index = 0;
  for (; index + lanes::size() <= count; index += lanes::size())
    sums += lanes{x + index, unaligned} * lanes{y + index, unaligned};
  double sum = reduce(sums);
  for (; index < count; ++index) sum += x[index] * y[index];
  return sum;
}

void loop_reduce(arguments words) {
  loop_problem problem{word_at(words, 2)};
  const std::int64_t size = problem.size();
  const double* const x = problem.x.data();
  const double* const y = problem.y.data();
  const auto add = [=](const range& part, double sum) {
    return sum + dot(x + part.begin(), y + part.begin(), part.size());
  };
  const auto with_openmp = [&] {
    double sum = 0;
#pragma omp parallel for num_threads(threads) schedule(static) reduction(+ : sum)
    for (std::int64_t part = 0; part < threads; ++part)
      sum = add({size * part / threads, size * (part + 1) / threads}, sum);
    problem.check_dot(sum);
  };
  time_loops(problem, word_at(words, 3), with_openmp, [&](const auto& partitioner) {
    problem.check_dot(tbb::parallel_reduce(range{0, size}, 0.0, add, std::plus<>{}, partitioner));
  });
  problem.print();
}

int run(arguments words) {
  const std::map<std::string_view, void (*)(arguments)> workloads{
      {"fork-join", fork_join}, {"loop-for", loop_for}, {"loop-reduce", loop_reduce}};
  const tbb::global_control limit{tbb::global_control::max_allowed_parallelism, threads};
  pick_workload(workloads, words)(words);
  return 0;
}

}  // namespace
}  // namespace bench

int main(int argc, char** argv) {
  return bench::guarded([=] { return bench::run({argv, argv + argc}); });
}
