#pragma once

#include <string>
#include <string_view>

namespace odeon::fabric {

/// Any bytes, as Odeon's errors show a name: in double quotes, with an escape for each quote,
/// backslash, unprintable character and byte that is no UTF-8.
[[nodiscard]] std::string in_quotes(std::string_view text);

}  // namespace odeon::fabric
