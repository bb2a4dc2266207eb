#pragma once

#include <odeon/io.hpp>
#include <odeon/odeon.hpp>
#include <string>

/// Random datasets, settings, writes and reads, all decided by a seed and the number of ranks.
namespace odeon::test {

/// Collective. Throws if a read differs from the serial reference.
task<> play_pattern(runtime& rt, std::string path, std::uint64_t seed,
                    io::storage* where = nullptr);

/// What the serial reference says that the file holds afterwards.
std::string describe_pattern(int ranks, std::uint64_t seed);

}  // namespace odeon::test
