#include <array>
#include <chrono>
#include <cstdint>
#include <utility>

#include "runtime_workloads.hpp"
#include "search.hpp"
#include "side.hpp"
#include "stencil.hpp"

namespace bench {
namespace {

/// The other column's outputs, as futures. It is never more than two steps ahead.
class neighbour {
 public:
  void put(std::uint64_t output) { outputs_[put_++ % outputs_.size()].set_value(output); }

  odeon::future<std::uint64_t> take() {
    outputs_[(taken_ + 3) % outputs_.size()] = {};
    return outputs_[taken_++ % outputs_.size()].get_future();
  }

 private:
  std::array<odeon::promise<std::uint64_t>, 4> outputs_;
  std::size_t put_ = 0;
  std::size_t taken_ = 0;
};

void hand_over(odeon::runtime& rt, odeon::dist<neighbour>& other, std::uint64_t output) {
  const auto put = [](neighbour& there, std::uint64_t value) { there.put(value); };
  static_cast<void>(rt.post(1 - rt.rank(), put, other, output));
}

odeon::task<std::uint64_t> run_column(odeon::runtime& rt, odeon::dist<neighbour>& other,
                                      std::uint64_t length, std::uint64_t steps) {
  const auto work = [&](std::uint64_t own, std::uint64_t theirs) {
    const std::uint64_t output = stencil_task(own, theirs, length);
    hand_over(rt, other, output);
    return output;
  };
  auto own = static_cast<std::uint64_t>(rt.rank());
  hand_over(rt, other, own);
  for (std::uint64_t step = 0; step < steps; ++step)
    own = co_await rt.fork(work, own, other->take());
  co_await other->take();
  co_return own;
}

}  // namespace

odeon::task<> tree_search(odeon::runtime& rt) {
  // The first opens the link, as a warm-up does in the other rows.
  std::chrono::duration<double> taken{};
  for (int round = 0; round < 2; ++round) {
    const odeon::time_point start = rt.now();
    const uts::census found = co_await uts::search(rt, uts::t3);
    taken = rt.now() - start;
    verify(found == uts::t3_census, "the tree is T3");
  }
  if (rt.rank() == 0) print_figure(taken.count(), "s");
}

odeon::task<> task_grain(odeon::runtime& rt) {
  odeon::dist<neighbour> other{rt.world()};
  grain_search search;
  for (;;) {
    const graph_size wanted = search.next();
    const graph_size size = co_await rt.world().broadcast(wanted, 0);
    if (size[0] == 0) break;
    const std::uint64_t output = co_await run_column(rt, other, size[0], size[1]);
    if (rt.rank() == 0) search.record(output);
  }
  if (rt.rank() == 0) search.print();
}

}  // namespace bench
