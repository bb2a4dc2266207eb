#pragma once

#include "base/system.hpp"
#include "odeon/fabric/result.hpp"

namespace odeon::fabric::tcp {

/// As `endpoint::check_same_user`, for a connected socket. TCP has no `SO_PEERCRED`, so this asks
/// the kernel's `sock_diag` who owns the socket at the other end.
result<> check_same_user(const unique_fd& socket);

}  // namespace odeon::fabric::tcp
