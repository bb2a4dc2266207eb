#pragma once

#include <cstdint>

namespace odeon {

/// Where in its rank a remote function runs. The numbers cross the wire.
enum class place : std::uint8_t {
  master,      ///< Beside `app`, in order.
  scheduler,   ///< On the scheduler's persona. It must be short, since nobody polls meanwhile.
  any_worker,  ///< As a task, beside anything else and in no order.
};

/// Where a call goes: `1`, or `{1, odeon::place::any_worker}`.
struct destination {
  destination(int target, place inside = place::master) noexcept : rank{target}, where{inside} {}

  int rank;
  place where;
};

}  // namespace odeon
