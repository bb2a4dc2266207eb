#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "collective_trial.hpp"
#include "runtime_workloads.hpp"
#include "side.hpp"

namespace bench {
namespace {

odeon::task<> run_on_spans(const odeon::team& world, const odeon::team& reversed, collective kind,
                           collective_trial& trial, std::uint64_t calls) {
  using odeon::ops::sum;
  const std::span<const double> in{trial.input};
  const std::span<double> out{trial.output};
  for (; calls > 0; --calls, trial.advance()) {
    switch (kind) {
      case collective::allreduce:
        co_await world.allreduce_into(in, out, sum);
        break;
      case collective::reduce:
        co_await world.reduce_into(in, out, sum, trial.root());
        break;
      case collective::reduce_scatter:
        co_await world.reduce_scatter_into(in, out, sum);
        break;
      case collective::scan: {
        const odeon::team& order = trial.is_reversed() ? reversed : world;
        co_await order.inclusive_scan_into(in, out, sum);
        break;
      }
      case collective::broadcast:
        co_await world.broadcast_into(out, trial.root());
        break;
      case collective::gather:
        co_await world.gather_into(in, out, trial.root());
        break;
      case collective::scatter:
        co_await world.scatter_into(in, out, trial.root());
        break;
      case collective::allgather:
        co_await world.allgather_into(in, out);
        break;
      case collective::alltoall:
        co_await world.alltoall_into(in, out);
        break;
      default:
        co_await world.barrier();
    }
  }
}

using doubles = std::vector<double>;

/// What a program that calls collectives by value keeps from one call to the next. A vector is
/// moved into a call whenever the result has one to take its place.
struct kept_vectors {
  doubles own;
  /// The parts of an all-to-all, or what the last call gathered.
  std::vector<doubles> parts;

  void load(collective kind, const collective_trial& trial) {
    parts.clear();
    if (kind != collective::alltoall) {
      own = kind == collective::broadcast ? trial.output : trial.input;
      return;
    }
    for (std::span rest{trial.input}; !rest.empty(); rest = rest.subspan(trial.count())) {
      const auto part = rest.first(trial.count());
      parts.emplace_back(part.begin(), part.end());
    }
  }

  /// Copies the result to where the trial checks it.
  void store(collective_trial& trial) const {
    std::span<double> rest{trial.output};
    for (const doubles& part : parts.empty() ? std::span{&own, 1} : std::span{parts}) {
      // A gather's result has given the rank's own part back.
      const doubles& whole = part.empty() ? own : part;
      verify(whole.size() == trial.count() && whole.size() <= rest.size(), "each part is whole");
      std::ranges::copy(whole, rest.begin());
      rest = rest.subspan(whole.size());
    }
  }
};

odeon::task<> run_by_value(odeon::runtime& rt, collective kind, collective_trial& trial,
                           kept_vectors& kept, std::uint64_t calls) {
  const odeon::team& world = rt.world();
  const int rank = rt.rank();
  doubles& own = kept.own;
  std::vector<doubles>& parts = kept.parts;
  const auto add = [](doubles sum, const doubles& term) {
    add_to(sum, term);
    return sum;
  };
  const auto echo = [](doubles sent) { return sent; };
  for (; calls > 0; --calls, trial.advance()) {
    const int root = trial.root();
    switch (kind) {
      case collective::broadcast:
        own = co_await world.broadcast(std::move(own), root);
        break;
      case collective::allreduce:
        own = co_await world.allreduce(std::move(own), add);
        break;
      case collective::reduce:
        if (rank == root) {
          own = *co_await world.reduce(std::move(own), add, root);
        } else {
          co_await world.reduce(own, add, root);
        }
        break;
      case collective::gather:
        parts.clear();
        if (rank == root) {
          parts = co_await world.gather(std::move(own), root);
          own = std::exchange(parts.at(static_cast<std::size_t>(rank)), {});
        } else {
          co_await world.gather(own, root);
        }
        break;
      case collective::allgather:
        parts.clear();
        parts = co_await world.allgather(std::move(own));
        own = std::exchange(parts.at(static_cast<std::size_t>(rank)), {});
        break;
      case collective::alltoall:
        parts = co_await world.alltoallv(std::move(parts));
        break;
      default:
        if (rank == 0) own = co_await rt.rpc(rt.size() - 1, echo, std::move(own));
    }
  }
}

}  // namespace

odeon::task<> collectives(odeon::runtime& rt) {
  const collective_sweep sweep{rt.args().subspan(1)};
  const odeon::team& world = rt.world();
  const odeon::team reversed = co_await world.split(0, rt.size() - rt.rank());
  collective_trial trial{rt.rank(), rt.size(), sweep.time_per_case};
  for (const collective_case& next : sweep.cases) {
    trial.begin(next);
    kept_vectors kept;
    while (const auto calls = trial.before_batch(co_await world.broadcast(trial.next_batch(), 0))) {
      if (next.is_by_value()) {
        if (trial.is_checked()) kept.load(next.kind, trial);
        co_await run_by_value(rt, next.kind, trial, kept, calls);
        if (trial.is_checked()) kept.store(trial);
      } else {
        co_await run_on_spans(world, reversed, next.kind, trial, calls);
      }
      co_await world.barrier();
      trial.after_batch();
    }
    trial.print();
  }
}

}  // namespace bench
