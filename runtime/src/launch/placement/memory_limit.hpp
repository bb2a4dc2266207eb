#pragma once

#include <cstddef>
#include <string>

namespace odeon::detail {

/// The host's memory, or the lowest limit of this process's cgroup and those above it if that is
/// less. `root` is put before the paths in `/proc` and `/sys`.
std::size_t memory_limit_bytes(const std::string& root = {});

}  // namespace odeon::detail
