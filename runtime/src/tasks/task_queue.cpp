#include "tasks/task_queue.hpp"

#include <algorithm>

namespace odeon::detail {

std::size_t task_queue::steal_from(task_queue& victim) noexcept {
  // One of a short queue, which is a path through a tree, and more of a long one, which is a loop.
  constexpr std::size_t one_more_for_each = 32;
  constexpr std::size_t most = 64;
  if (victim.size() == 0) return 0;
  // In one order, since two workers may steal from each other.
  const std::lock_guard first{std::min(this, &victim)->lock_};
  const std::lock_guard second{std::max(this, &victim)->lock_};
  const std::size_t count = std::min({most, victim.size(), 1 + victim.size() / one_more_for_each});
  for (std::size_t taken = 0; taken < count; ++taken) {
    queued_task* const fixed = victim.fixed_.oldest();
    queued_task* const movable = victim.movable_.oldest();
    if (movable != nullptr && (fixed == nullptr || movable->stamp < fixed->stamp)) {
      append(victim.movable_.take(movable), true);
    } else if (fixed != nullptr) {
      append(victim.fixed_.take(fixed), false);
    }
  }
  return count;
}

void task_queue::give_movable(std::size_t most, task_list& given) {
  given.reserve(given.size() + most);
  const std::lock_guard guard{lock_};
  for (queued_task* next = movable_.oldest(); next != nullptr && most > 0; --most) {
    const queued_task* const kept = next->newer;
    given.push_back(movable_.take(next));
    next = kept != nullptr ? kept->newer : nullptr;
  }
}

}  // namespace odeon::detail
