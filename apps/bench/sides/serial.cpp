// The baseline of `uts`: one core, a loop and a stack.

#include <chrono>
#include <vector>

#include "side.hpp"
#include "tree.hpp"

namespace bench {
namespace {

uts::census count(const uts::tree& shape) {
  uts::census found;
  std::vector<uts::node> stack{shape.root()};
  found.count(stack.back());
  while (!stack.empty()) {
    const uts::node parent = stack.back();
    stack.pop_back();
    for (std::int32_t number = 0; number < parent.children; ++number) {
      const uts::node child = shape.child(parent, number);
      found.count(child);
      if (child.children != 0) stack.push_back(child);
    }
  }
  return found;
}

int run() {
  bind_to_cpu(0);
  std::chrono::duration<double> taken{};
  for (int round = 0; round < 2; ++round) {
    const auto start = std::chrono::steady_clock::now();
    const uts::census found = count(uts::t3);
    taken = std::chrono::steady_clock::now() - start;
    verify(found == uts::t3_census, "the tree is T3");
  }
  print_figure(taken.count(), "s");
  return 0;
}

}  // namespace
}  // namespace bench

int main() {
  return bench::guarded(bench::run);
}
