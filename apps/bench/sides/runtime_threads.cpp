#include <cstdint>
#include <functional>

#include "runtime_workloads.hpp"
#include "thread_problems.hpp"

namespace bench {
namespace {

odeon::task<long> fibonacci(odeon::runtime& rt, int n) {
  if (n < 2) co_return n;
  odeon::future<long> left = rt.fork(fibonacci, n - 1);
  const long right = co_await fibonacci(rt, n - 2);
  co_return co_await std::move(left) + right;
}

std::string_view second_argument(odeon::runtime& rt) {
  return rt.args().size() > 1 ? std::string_view{rt.args()[1]} : std::string_view{};
}

}  // namespace

odeon::task<> fork_join(odeon::runtime& rt) {
  co_await rt.fork(fibonacci, warm_fibonacci);
  const auto start = stopwatch::clock::now();
  print_fibonacci(start, co_await rt.fork(fibonacci, timed_fibonacci));
}

odeon::task<> loop_for(odeon::runtime& rt) {
  loop_problem problem{second_argument(rt)};
  const auto update = [x = problem.x.data(), y = problem.y.data()](std::int64_t index) {
    y[index] += loop_problem::factor * x[index];
  };
  while (auto loops = problem.next_batch())
    for (; loops > 0; --loops) co_await rt.parallel_for({0, problem.size()}, update);
  problem.check_updates();
  problem.print();
}

odeon::task<> loop_reduce(odeon::runtime& rt) {
  loop_problem problem{second_argument(rt)};
  const auto term = [x = problem.x.data(), y = problem.y.data()](std::int64_t index) {
    return x[index] * y[index];
  };
  while (auto loops = problem.next_batch())
    for (; loops > 0; --loops)
      problem.check_dot(co_await rt.parallel_reduce({0, problem.size()}, 0.0, std::plus<>{}, term));
  problem.print();
}

}  // namespace bench
