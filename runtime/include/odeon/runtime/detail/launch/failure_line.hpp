#pragma once

#include <string_view>

namespace odeon::detail {

/// Flushes the output, then prints "odeon: rank R: REASON", or the same as an error of the JSON
/// log. A negative rank stands for the whole job.
void print_failure(int rank, std::string_view reason, bool as_json) noexcept;

}  // namespace odeon::detail
