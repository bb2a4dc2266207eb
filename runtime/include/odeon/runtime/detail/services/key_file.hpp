#pragma once

#include <string>

#include "odeon/qos/detail/protocols/handshake.hpp"

namespace odeon::detail {

/// Makes a file with a new key, which only its owner may read. It never replaces one.
result<> create_key_file(const std::string& path);

/// Fails for a file that is open to all users. Its group may share it.
result<qos::job_key> read_key_file(const std::string& path);

}  // namespace odeon::detail
