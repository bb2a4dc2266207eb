// A branch is a task. Odeon decides where it runs.

#include "search.hpp"

#include <functional>
#include <vector>

namespace uts {

ODEON_MESSAGE(node, "uts.node")
ODEON_MESSAGE(census, "uts.census")

namespace {

struct explorer {
  /// One for each worker, on a cache line of its own.
  struct alignas(64) tally {
    census found;
  };

  tree shape;
  std::vector<tally> tallies;
};

/// Follows one path down for a while, and leaves every branch beside it to another task.
void expand(odeon::scope& work, odeon::dist<explorer>& here, node next) {
  constexpr int longest_path = 16;
  const tree shape = here->shape;
  census found;
  for (int level = 1; next.children != 0; ++level) {
    const node parent = next;
    next.children = 0;
    for (std::int32_t number = 0; number < parent.children; ++number) {
      const node child = shape.child(parent, number);
      found.count(child);
      if (child.children == 0) continue;
      if (next.children == 0 && level < longest_path) {
        next = child;
      } else {
        work.post<expand>(odeon::anywhere, here, child);
      }
    }
  }
  census& tally = here->tallies[static_cast<std::size_t>(work.rt().this_worker())].found;
  tally = tally + found;
}

}  // namespace

odeon::task<census> search(odeon::runtime& rt, tree shape) {
  odeon::dist<explorer> here{rt.world()};
  here->shape = shape;
  here->tallies.resize(static_cast<std::size_t>(rt.workers()));
  // A task may use a rank's `dist` as soon as it is made, so none may come before it is filled.
  co_await rt.world().barrier();
  census found;
  if (rt.rank() == 0) {
    const odeon::scope work{rt};
    found.count(shape.root());
    work.post<expand>(odeon::anywhere, here, shape.root());
    co_await work.join();
  }
  co_await rt.world().barrier();
  for (const explorer::tally& each : here->tallies) found = found + each.found;
  co_return co_await rt.world().allreduce(found, std::plus<>{});
}

}  // namespace uts
