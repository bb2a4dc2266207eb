#pragma once

#include <odeon/odeon.hpp>
#include <span>

namespace odeon::fuzz {

inline constexpr int scene_ranks = 3;

/// A short, honest program, which every rank runs. It throws if it gets a wrong answer.
using scene = task<> (*)(runtime& rt);

/// Between them, they send every kind of record.
std::span<const scene> scenes() noexcept;

}  // namespace odeon::fuzz
