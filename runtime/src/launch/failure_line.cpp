#include "odeon/runtime/detail/launch/failure_line.hpp"

#include <unistd.h>

#include <cstdio>

#include "launch/event_log.hpp"
#include "odeon/runtime/detail/launch/standard_output.hpp"

namespace odeon::detail {

void print_failure(int rank, std::string_view reason, bool as_json) noexcept {
  flush_output();
  const auto size = static_cast<int>(reason.size());
  if (as_json)
    event_log{{.log_format = "json"}, rank}.write(log_level::error, -1, reason);
  else if (rank < 0)
    ::dprintf(STDERR_FILENO, "odeon: %.*s\n", size, reason.data());
  else
    ::dprintf(STDERR_FILENO, "odeon: rank %d: %.*s\n", rank, size, reason.data());
}

}  // namespace odeon::detail
