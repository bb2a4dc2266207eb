#include "launch/placement/affinity.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>

#include <array>

#include "odeon/fabric/detail/base/posix.hpp"

namespace odeon::detail {
namespace {

// Linux can be built for 8,192 CPUs, and one cpu_set_t holds 1,024.
constexpr std::size_t most_cpus = 8192;
using cpu_mask = std::array<cpu_set_t, most_cpus / CPU_SETSIZE>;

}  // namespace

result<std::vector<int>> allowed_cpus() {
  cpu_mask mask{};
  if (::sched_getaffinity(0, sizeof mask, mask.data()) != 0)
    return system_failure("cannot read the allowed CPUs");
  std::vector<int> cpus;
  for (std::size_t cpu = 0; cpu < most_cpus; ++cpu)
    if (CPU_ISSET_S(cpu, sizeof mask, mask.data())) cpus.push_back(static_cast<int>(cpu));
  return cpus;
}

result<> bind_this_thread(const std::vector<int>& cpus) {
  if (cpus.empty()) return {};
  const std::string action = fmt::format("cannot bind a thread to CPU {}", fmt::join(cpus, ","));
  cpu_mask mask{};
  for (const int cpu : cpus) CPU_SET_S(static_cast<std::size_t>(cpu), sizeof mask, mask.data());
  if (::sched_setaffinity(0, sizeof mask, mask.data()) != 0) return system_failure(action);
  return {};
}

}  // namespace odeon::detail
