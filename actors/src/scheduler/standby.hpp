#pragma once

#include <functional>
#include <stop_token>

#include "odeon/actors/detail/scheduler/scheduler_settings.hpp"

namespace odeon::detail {

class scheduler;

/// The loop of a thread that polls and runs actors while every worker is blocked. A worker blocks
/// in the `receive` of a `scoped_actor`. For `on_look`, see `actor_rank::stand_by`.
void stand_by(scheduler& pool, const std::stop_token& stop,
              const std::function<void(const mark_source&)>& on_look);

}  // namespace odeon::detail
