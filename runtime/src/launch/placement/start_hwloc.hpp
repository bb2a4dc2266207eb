#pragma once

#include <memory>

namespace odeon::detail {

/// Starts hwloc without its slow plugins, which can be done only before the process's first thread.
/// No topology loads them while the result lives.
std::shared_ptr<void> start_hwloc();

}  // namespace odeon::detail
