#pragma once

#include <sys/resource.h>

#include <cstddef>
#include <string_view>

#include "odeon/fabric/result.hpp"

namespace odeon::detail {

/// Opens `/dev/null` in the place of a closed standard input, output or error. The next socket
/// would otherwise get that number, and with it all that the program prints.
result<> fill_standard_descriptors();

/// Raises this process's soft `ulimit -n` towards the hard one. Returns the limits as they were.
rlimit raise_descriptor_limit() noexcept;

/// Fails, naming `user` and `ulimit -n`, unless this process may open `count` more descriptors.
result<> require_descriptors(std::size_t count, std::string_view user);

/// Gives the error that closing the file would, as "ACTION: CAUSE", and leaves it open. A network
/// file system reports a full disk only then.
result<> confirm_writes(int descriptor, std::string_view action);

}  // namespace odeon::detail
