#pragma once

#include <stop_token>

namespace odeon::detail {

class scheduler;

/// The loop of a thread that polls and runs actors while every worker is blocked. A worker blocks
/// in the `receive` of a `scoped_actor`, which CAF offers no way to intercept.
void stand_by(scheduler& pool, const std::stop_token& stop);

}  // namespace odeon::detail
