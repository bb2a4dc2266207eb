#pragma once

#include <string_view>

#include "odeon/fabric/result.hpp"

namespace odeon::detail {

/// Sends a state such as "READY=1" to the service manager that `NOTIFY_SOCKET` names, if any, as
/// sd_notify(3) describes. Linking libsystemd for that one datagram would slow every program's
/// start.
result<> notify_service_manager(std::string_view state);

}  // namespace odeon::detail
