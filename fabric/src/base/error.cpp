#include "odeon/fabric/error.hpp"

#include <cstdio>
#include <cstdlib>

namespace odeon {

std::string_view to_string(errc code) noexcept {
  switch (code) {
    case errc::invalid_argument:
      return "invalid_argument";
    case errc::unavailable:
      return "unavailable";
    case errc::peer_lost:
      return "peer_lost";
    case errc::overloaded:
      return "overloaded";
    case errc::too_large:
      return "too_large";
    case errc::malformed:
      return "malformed";
    case errc::refused:
      return "refused";
    case errc::unknown_type:
      return "unknown_type";
    case errc::exception:
      return "exception";
    case errc::actor_error:
      return "actor_error";
    case errc::misuse:
      return "misuse";
    case errc::deadlock:
      return "deadlock";
    case errc::shutdown:
      return "shutdown";
    case errc::timed_out:
      return "timed_out";
    case errc::cancelled:
      return "cancelled";
    case errc::out_of_bounds:
      return "out_of_bounds";
    case errc::out_of_memory:
      return "out_of_memory";
    case errc::io_failure:
      return "io_failure";
    case errc::not_found:
      return "not_found";
    case errc::already_exists:
      return "already_exists";
  }
  return "unknown";
}

void detail::panic(const char* invariant) noexcept {
  static_cast<void>(std::fprintf(stderr, "odeon: broken invariant: %s\n", invariant));
  std::abort();
}

}  // namespace odeon
