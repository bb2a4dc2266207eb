#include <cstdint>

#include "cg_problem.hpp"
#include "runtime_workloads.hpp"
#include "solver.hpp"

namespace bench {

odeon::task<> conjugate_gradients(odeon::runtime& rt) {
  cg_problem posed{rt.args().subspan(1), {rt.rank(), rt.size()}};
  const auto neighbors = co_await cg::connect(rt.world(), posed.matrix());
  const cg::limits usual;
  cg::solution found;
  stopwatch watch;
  while (const auto solves = co_await rt.world().broadcast(watch.next_batch(), 0)) {
    for (std::uint64_t solve = 0; solve < solves; ++solve)
      found = co_await cg::solve(rt.world(), neighbors, posed.matrix(), usual);
  }
  posed.finish(found, watch);
}

}  // namespace bench
