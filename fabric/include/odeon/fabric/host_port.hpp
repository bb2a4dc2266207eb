#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "odeon/fabric/result.hpp"

namespace odeon::fabric {

/// The numeric forms of `HOST:PORT` or `[IPV6]:PORT`, IPv4 first, and never none. It may block for
/// a name. Bad text and an unknown host are `errc::invalid_argument`, and a name service that does
/// not answer is `errc::unavailable`.
result<std::vector<std::string>> resolve(std::string_view host_port);

/// Whether only this host can reach that address. False for anything but a numeric `HOST:PORT`.
[[nodiscard]] bool is_loopback(std::string_view numeric_host_port);

}  // namespace odeon::fabric
