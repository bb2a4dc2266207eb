#pragma once

#include "odeon/fabric/result.hpp"
#include "odeon/runtime/config.hpp"
#include "odeon/runtime/detail/cpu_shares.hpp"
#include "placement/affinity.hpp"
#include "start/bootstrap.hpp"

namespace odeon::detail {

/// Divides the calling thread's allowed CPUs among the ranks of this host that have the same ones.
/// So a rank that its launcher bound to a set of its own keeps all of it. It is quickest before the
/// process has started a thread.
result<placement> place(const job_shape& job, const config& settings);

/// The same on a given host.
placement place(const topology& host, const job_shape& job, const config& settings);

}  // namespace odeon::detail
