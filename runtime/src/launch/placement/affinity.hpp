#pragma once

#include <vector>

#include "odeon/fabric/result.hpp"

namespace odeon::detail {

/// The operating system's numbers of the CPUs that the calling thread may use, sorted.
result<std::vector<int>> allowed_cpus();

/// Keeps the calling thread, and those it starts later, on `cpus`. An empty list changes nothing.
result<> bind_this_thread(const std::vector<int>& cpus);

}  // namespace odeon::detail
