#pragma once

#include "odeon/fabric/detail/base/posix.hpp"
#include "odeon/fabric/detail/base/processor.hpp"

namespace odeon::fabric {

using odeon::detail::store_load_fence;
using odeon::detail::system_failure;
using odeon::detail::unique_fd;

}  // namespace odeon::fabric
