#pragma once

#include <cstddef>
#include <string>

#include "odeon/runtime/status.hpp"

namespace odeon::detail {

/// One rank's metrics in Prometheus's text format. No label grows with the number of its peers.
std::string metrics_text(const rank_status& status, std::size_t lost_ranks);

}  // namespace odeon::detail
