#pragma once

#include <cstdint>
#include <functional>
#include <odeon/odeon.hpp>
#include <string>

#include "cell.hpp"

namespace particles {

struct problem {
  /// The plane has `side` by `side` cells.
  std::int64_t side = 24;
  std::int64_t count = 30'000;
  std::int64_t steps = 100;
  /// Steps from one to the next. 0 is never.
  std::int64_t rebalance_every = 2;
  std::int64_t checkpoint_every = 10;
  /// Empty for none. A run goes on from this file if it is there.
  std::string checkpoint{};
  /// On rank 0, with the number of steps that are done.
  std::function<void(std::int64_t)> on_restart{};
  std::function<void(std::int64_t)> on_step{};
};

/// Collective. Lets a cloud drift over the plane, and gives every rank its state in the end. That
/// depends only on the side, the count and the steps.
odeon::task<summary> simulate(odeon::runtime& rt, const problem& posed);

}  // namespace particles
