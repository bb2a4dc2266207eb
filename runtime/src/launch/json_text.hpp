#pragma once

#include <string>
#include <string_view>

namespace odeon::detail {

/// A JSON string, in its quotes. Bytes that are no UTF-8 become U+FFFD.
std::string json_text(std::string_view text);

}  // namespace odeon::detail
