#pragma once

#include <functional>
#include <span>

#include "launch/job_shape.hpp"
#include "launch/placement/affinity.hpp"
#include "odeon/runtime/config.hpp"
#include "odeon/runtime/detail/launch/cpu_shares.hpp"

namespace odeon::detail {

/// Divides `host.allowed` among the ranks of this host that have the same CPUs. So a rank that its
/// launcher bound to a set of its own keeps all of it.
placement place_rank(const topology& host, const job_shape& job, const config& settings);

/// The same for a runtime inside another program. That program's thread counts as one more worker,
/// which stays unbound, and `workers` of 0 means none.
placement place_embedded(const topology& host, const job_shape& job, config settings);

/// The allowed CPUs of those NUMA nodes.
cpu_list cpus_near(const topology& host, const std::vector<int>& nodes);

/// A function for any thread, which makes untouched pages prefer the NUMA nodes of `cpus`.
std::function<void(std::span<std::byte>)> localiser(const topology& host, const cpu_list& cpus);

}  // namespace odeon::detail
