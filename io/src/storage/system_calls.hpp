#pragma once

// System calls that fail as a `storage` does.

#include <cerrno>
#include <system_error>

#include "odeon/fabric/error.hpp"

namespace odeon::io::detail {

[[noreturn]] inline void throw_errno(int code = errno) {
  throw error{code == ENOENT || code == ENAMETOOLONG ? errc::not_found
              : code == EEXIST                       ? errc::already_exists
                                                     : errc::io_failure,
              std::generic_category().message(code)};
}

/// The result of a system call, which is made again if a signal interrupts it.
template <class F>
auto uninterrupted(F call) {
  for (;;)
    if (const auto outcome = call(); outcome >= 0 || errno != EINTR) return outcome;
}

template <class F>
auto checked(F call) {
  const auto outcome = uninterrupted(call);
  if (outcome < 0) throw_errno();
  return outcome;
}

}  // namespace odeon::io::detail
