#include "solver.hpp"

#include <span>
#include <vector>

namespace cg {
namespace {

std::vector<odeon::neighbor_block> blocks_of(std::span<const halo_block> halo) {
  std::vector<odeon::neighbor_block> blocks;
  blocks.reserve(halo.size());
  for (const halo_block& each : halo) blocks.push_back({each.rank, each.offset, each.count});
  return blocks;
}

}  // namespace

odeon::task<odeon::neighbor_exchange<double>> connect(odeon::team ranks,
                                                      const local_matrix& matrix) {
  const std::vector<odeon::neighbor_block> sent = blocks_of(matrix.sent());
  const std::vector<odeon::neighbor_block> received = blocks_of(matrix.received());
  co_return co_await ranks.neighbors<double>(sent, received);
}

odeon::task<solution> solve(odeon::team ranks, odeon::neighbor_exchange<double> neighbors,
                            local_matrix& matrix, limits chosen) {
  iteration state{matrix, chosen};
  const auto total = [&](std::span<double> sums) {
    return ranks.allreduce_into(sums, sums, odeon::ops::sum);
  };
  // The halo travels while the rank multiplies its own columns.
  const auto multiply = [&] {
    odeon::future<> halo = neighbors.exchange(matrix.outgoing(), matrix.halo());
    state.multiply_own();
    return halo;
  };

  co_await total(state.begin());
  while (state.next_direction()) {
    co_await multiply();
    co_await total(state.multiply_halo());
    co_await total(state.step());
  }
  co_await multiply();
  co_await total(state.measure_residual());
  co_return state.finish();
}

}  // namespace cg
