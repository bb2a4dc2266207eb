#pragma once

#include <array>
#include <cstddef>

namespace bench {

/// The bytes of a message in the workload `sizes`, which prints a round trip for each.
inline constexpr std::array<std::size_t, 9> swept_sizes{
    8, 64, 512, 4 << 10, 32 << 10, 256 << 10, 2 << 20, 16 << 20, 64 << 20};

}  // namespace bench
