#pragma once

#include <string>

#include "odeon/fabric/error.hpp"

namespace odeon::detail {

/// From here on, a peer's number is no rank's, but a client's or a server's.
inline constexpr int first_external = 10'000'000;

/// "rank 3", or "peer 10000000".
std::string peer_name(int peer);

/// "OPERATION to rank R: CAUSE".
error name_failure(const char* operation, int peer, const error& cause);

/// The name of the setting that limits the size of a message to that peer.
const char* size_setting(int peer) noexcept;

}  // namespace odeon::detail
