#pragma once

#include <string_view>

#include "odeon/fabric/completion_queue.hpp"
#include "odeon/fabric/error.hpp"

namespace odeon::fabric {

/// An error such as "send to peer 3: it hung up", where `operation` is "send to".
[[gnu::cold]] error failure(errc code, std::string_view operation, peer_id peer,
                            std::string_view why);

[[gnu::cold]] error failure(std::string_view operation, peer_id peer, const error& cause);

}  // namespace odeon::fabric
