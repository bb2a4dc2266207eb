#include "messages/guard.hpp"

#include <fmt/format.h>

namespace odeon::fabric {

bool guard::allows(peer_id from, tag label, std::uint64_t size) {
  const bool is_trusted = peers_[from].is_trusted.load();
  if (label == reserved_tag) {
    if (is_trusted) return true;
    lose(from, errc::malformed, "it sent a one-sided message before it was trusted");
  } else if (!matches_.is_subscribed(label)) {
    lose(from, errc::malformed, fmt::format("it sent a message with the unknown tag {}", label));
  } else if (!is_trusted && size > largest_untrusted) {
    lose(from, errc::too_large,
         fmt::format("it sent {} bytes before it was trusted, above the limit of {}", size,
                     largest_untrusted));
  } else {
    return true;
  }
  return false;
}

}  // namespace odeon::fabric
