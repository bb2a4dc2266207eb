#pragma once

#include <cstdint>

namespace odeon::qos {

/// What a peer may ask for.
struct permissions {
  bool call = false;         ///< Run functions here.
  bool any_address = false;  ///< Name things that were handed to other peers, not only to it.
};

/// One end of a link.
struct peer {
  std::uint32_t id = 0;
  /// Tells this life of the id from an earlier or later one.
  std::uint64_t incarnation = 0;
  permissions may;
};

}  // namespace odeon::qos
