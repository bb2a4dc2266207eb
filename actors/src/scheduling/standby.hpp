#pragma once

#include <stop_token>

#include "odeon/actors/detail/actor_rank.hpp"

namespace odeon::detail {

/// The loop of a thread that polls and runs actors while every worker is blocked. A worker blocks
/// in the `receive` of a `scoped_actor`. For `on_look`, see `actor_rank::stand_by`.
void stand_by(scheduler& pool, const std::stop_token& stop,
              const std::function<void(const actor_rank::mark_source&)>& on_look);

}  // namespace odeon::detail
