#include "odeon/personas/detail/callback_lane.hpp"

namespace odeon::detail {

callback_lane::callback_lane() noexcept {
  for (std::size_t position = 0; position < slot_count; ++position)
    slots_[position].turn.store(position, std::memory_order_relaxed);
}

void callback_lane::push(callback&& work) {
  // Once one callback has spilled, later ones follow it until the consumer has caught up.
  if (!spilling_.load(std::memory_order_acquire) && try_ring(work)) return;
  const std::lock_guard guard{spill_lock_};
  spill_.push_back(std::move(work));
  spilling_.store(true, std::memory_order_release);
  spilled_.fetch_add(1);
}

bool callback_lane::try_ring(callback& work) noexcept {
  std::uint64_t position = tail_.load(std::memory_order_relaxed);
  for (;;) {
    slot& target = slots_[position % slot_count];
    // Pairs with `pop`: the slot's last callback has been moved out.
    const std::uint64_t turn = target.turn.load(std::memory_order_acquire);
    if (turn < position) return false;
    if (turn > position) {
      position = tail_.load(std::memory_order_relaxed);
    } else if (tail_.compare_exchange_weak(position, position + 1)) {
      target.work = std::move(work);
      target.turn.store(position + 1, std::memory_order_release);
      return true;
    }
  }
}

callback callback_lane::pop() {
  slot& source = slots_[head_ % slot_count];
  // Pairs with `try_ring`: the callback is in the slot.
  if (source.turn.load(std::memory_order_acquire) != head_ + 1)
    return spilling_.load(std::memory_order_relaxed) ? pop_spilled() : callback{};
  callback work = std::move(source.work);
  source.turn.store(head_++ + slot_count, std::memory_order_release);
  popped_.store(popped_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  return work;
}

callback callback_lane::pop_spilled() {
  const std::lock_guard guard{spill_lock_};
  // A slot that is claimed and not yet filled may hide older callbacks behind it.
  if (tail_.load() != head_) return {};
  callback work = std::move(spill_.front());
  spill_.pop_front();
  spilling_.store(!spill_.empty(), std::memory_order_release);
  popped_.store(popped_.load(std::memory_order_relaxed) + 1, std::memory_order_release);
  return work;
}

}  // namespace odeon::detail
