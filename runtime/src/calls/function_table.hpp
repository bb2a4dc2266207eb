#pragma once

#include <cstdint>
#include <span>

#include "odeon/runtime/detail/calls/remote_function.hpp"

namespace odeon::detail {

/// Record kinds in the master's lanes, after the replies.
inline constexpr std::uint32_t collective_record = reply_run(largest_run_entry) + 1;
inline constexpr std::uint32_t first_function_record = collective_record + 1;

/// By record kind, less `first_function_record`.
std::span<const invoker> registered_functions() noexcept;

/// Whether the function at that place is one of the runtime's that the poller runs.
bool is_for_poller(std::size_t index) noexcept;

/// The same in two processes only if their tables are.
std::uint64_t function_table_hash() noexcept;

}  // namespace odeon::detail
