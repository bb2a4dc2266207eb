// Calls with large arguments and results, between two ranks.

#include <fmt/format.h>
#include <sys/resource.h>

#include "probe.hpp"

namespace odeon::test {
namespace {

using numbers = std::vector<double>;

long page_faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

/// Prints each rank's page faults in 20 rounds, each of which brings it 2,048 pages or more.
task<> steady_vectors(runtime& rt) {
  const numbers sent(std::size_t{1} << 20, 1.5);
  long before = 0;
  for (int round = -10; round < 20; ++round) {
    if (round == 0) before = page_faults();
    if (rt.rank() == 0) expect(co_await rt.rpc(1, [](numbers own) { return own; }, sent) == sent);
    expect(co_await rt.world().broadcast(sent, 0) == sent);
    co_await rt.world().barrier();
  }
  fmt::print("{}\n", page_faults() - before);
}

}  // namespace

situations large_data_situations() {
  return {{"steady_vectors", steady_vectors}};
}

}  // namespace odeon::test
