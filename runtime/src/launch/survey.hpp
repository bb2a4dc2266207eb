#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "launch/job_shape.hpp"
#include "launch/meeting.hpp"
#include "odeon/qos/detail/engine/message_engine.hpp"
#include "odeon/runtime/config.hpp"

namespace odeon::detail {

/// Who is in a job, and where.
struct survey {
  job_shape shape;
  /// The ranks that `shape` counts as local.
  std::vector<int> local_ranks;
  /// Without addresses. A host is as far as `shm` reaches, and has its lowest rank's number.
  roster job;
  bool one_host = true;
};

/// The first round. Throws unless every rank gives the same `binary`, and settings `transport` and
/// `trace`.
survey take_survey(meeting& ranks, std::string_view binary, const config& settings);

}  // namespace odeon::detail
