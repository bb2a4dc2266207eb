#pragma once

#include <span>
#include <vector>

#include "fuzz/script.hpp"

/// What each fuzz target defines. `entry.cpp` joins it to libFuzzer.
namespace odeon::fuzz {

/// Plays the steps against fresh objects, and aborts if they break a promise. Returns whether they
/// took every step for that of an honest peer.
bool play(std::span<step> steps);

/// Honest conversations to start from. The fuzzer stops at once if `play` turns one down, so a
/// change of format cannot leave it testing nothing but the first check.
std::vector<script> seeds();

}  // namespace odeon::fuzz
