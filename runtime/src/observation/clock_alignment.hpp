#pragma once

#include "odeon/fabric/endpoint.hpp"
#include "odeon/qos/detail/engine/message_engine.hpp"

namespace odeon::detail {

/// Collective, before anything else uses the endpoint. Gives what this rank's clock read at the
/// moment of rank 0's call.
///
/// Each rank asks its parent in a binomial tree several times, and each answer falls between the
/// question and its return. Ranks that share a clock get the very same origin.
time_point agree_on_origin(fabric::endpoint& wire, const roster& job, int rank);

}  // namespace odeon::detail
