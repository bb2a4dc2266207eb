#pragma once

#include "process.hpp"
#include "stage/stage.hpp"

namespace odeon::scenario {

/// The whole life of a real rank's process. Each value on its line has one key:
///
/// | to the rank                 | from it                                     |
/// | command                     | event, passage                              |
/// | question, rule              | answer                                      |
/// | gathered                    | part, which is its own of an allgather      |
/// |                             | status or failure, as its last              |
int live_as_rank(int rank, const job_plan& plan, line& director);

testing::passage passage_in(const value& fields);

}  // namespace odeon::scenario
