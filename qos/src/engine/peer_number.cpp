#include "odeon/qos/detail/engine/peer_number.hpp"

#include <fmt/format.h>

namespace odeon::detail {

std::string peer_name(int peer) {
  return fmt::format("{} {}", peer < first_external ? "rank" : "peer", peer);
}

error name_failure(const char* operation, int peer, const error& cause) {
  return {cause.code(), fmt::format("{} to {}: {}", operation, peer_name(peer), cause.what())};
}

const char* size_setting(int peer) noexcept {
  return peer < first_external ? "max_message" : "the server's client_message";
}

}  // namespace odeon::detail
