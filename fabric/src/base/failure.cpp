#include "base/failure.hpp"

#include <fmt/format.h>

namespace odeon::fabric {

error failure(errc code, std::string_view operation, peer_id peer, std::string_view why) {
  if (peer == any_peer) return {code, fmt::format("{} any peer: {}", operation, why)};
  return {code, fmt::format("{} peer {}: {}", operation, peer, why)};
}

error failure(std::string_view operation, peer_id peer, const error& cause) {
  return failure(cause.code(), operation, peer, cause.what());
}

}  // namespace odeon::fabric
