#include "odeon/personas/detail/execution/idling.hpp"

#include <thread>

#include "odeon/personas/detail/execution/context.hpp"

namespace odeon::detail {
namespace {

void nap() {
  std::this_thread::sleep_for(std::chrono::microseconds{200});
}

}  // namespace

bool yield_budget::try_yield() noexcept {
  const time_point start = real_clock{}.now();
  if (!allows(start)) return false;
  std::this_thread::yield();
  spend(start, real_clock{}.now());
  return true;
}

void give_way() {
  if (!this_context().yields.try_yield()) nap();
}

void idle_polls::pace(bool was_busy) {
  // Enough for an answer from a peer that has a core.
  constexpr int most_without_yielding = 100;
  constexpr int most_without_napping = 1000;
  if (was_busy) {
    count_ = 0;
  } else if (count_ == most_without_napping) {
    nap();
  } else if (++count_ > most_without_yielding) {
    give_way();
  } else {
    this_context().yields.try_yield();
  }
}

}  // namespace odeon::detail
