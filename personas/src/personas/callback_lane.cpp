#include "odeon/personas/detail/personas/callback_lane.hpp"

#include <mutex>

#include "odeon/fabric/detail/base/count_up.hpp"

namespace odeon::detail {
namespace {

/// Claiming a slot waits for the store to the one before, so that line must be ours by then.
constexpr std::uint64_t prefetch_distance = 16;
/// A spill that grew past this gives its memory back.
constexpr std::size_t largest_kept_spill = 1 << 14;

}  // namespace

callback_lane::~callback_lane() {
  while (!empty()) static_cast<void>(pop());
}

void callback_lane::push(callback&& work) {
  if (std::uint64_t position = 0; try_claim(position)) return fill(position, std::move(work));
  const std::lock_guard guard{spill_lock_};
  if (spill_.empty()) spilling_.store(true, std::memory_order_release);
  if (spill_.size() + prefetch_distance < spill_.capacity())
    prefetch_for_writing(spill_.data() + spill_.size() + prefetch_distance);
  spill_.push_back(std::move(work));
  spilled_.fetch_add(1);
}

bool callback_lane::try_claim(std::uint64_t& position) noexcept {
  // Once one callback has spilled, later ones follow it until the consumer has caught up.
  if (spilling_.load(std::memory_order_acquire)) return false;
  position = tail_.load(std::memory_order_relaxed);
  // These acquires pair with `pop`, by way of other producers: the slot's last callback is gone.
  std::uint64_t limit = limit_.load(std::memory_order_acquire);
  do {
    if (position + prefetch_distance >= limit) {
      limit = freed_.load(std::memory_order_acquire) + slot_count;
      if (position >= limit) return false;
      limit_.store(limit, std::memory_order_release);
    }
  } while (!tail_.compare_exchange_weak(position, position + 1));
  if (position + prefetch_distance < limit)
    prefetch_for_writing(&slots_[(position + prefetch_distance) % slot_count]);
  return true;
}

void callback_lane::fill(std::uint64_t position, callback&& work) noexcept {
  slot& target = slots_[position % slot_count];
  new (&target.work) callback{std::move(work)};
  target.stamp.store(position + 1, std::memory_order_release);
}

/// Never past the tail, where it would take lines from a producer that is about to fill them.
inline void callback_lane::read_ahead() noexcept {
  if (head_ % (4 * prefetch_distance) == 0) seen_tail_ = tail_.load(std::memory_order_relaxed);
  if (head_ + prefetch_distance < seen_tail_)
    __builtin_prefetch(&slots_[(head_ + prefetch_distance) % slot_count]);
}

callback callback_lane::pop() {
  slot& source = slots_[head_ % slot_count];
  if (next_taken_ == taken_.size()) {
    // Pairs with `fill`: the callback is in the slot.
    if (source.stamp.load(std::memory_order_acquire) == head_ + 1) {
      read_ahead();
      callback work = callback::salvage(source.work);
      freed_.store(++head_, std::memory_order_release);
      count_up(popped_);
      return work;
    }
    if (!spilling_.load(std::memory_order_relaxed) || !take_spilled()) return {};
  }
  if (next_taken_ + prefetch_distance < taken_.size())
    prefetch_for_writing(&taken_[next_taken_ + prefetch_distance]);
  callback work = std::move(taken_[next_taken_++]);
  count_up(popped_);
  if (next_taken_ == taken_.size()) {
    taken_.clear();
    if (std::exchange(next_taken_, 0) > largest_kept_spill) taken_.shrink_to_fit();
  }
  return work;
}

bool callback_lane::take_spilled() {
  const std::lock_guard guard{spill_lock_};
  // A slot that is claimed and not yet filled may hide older callbacks behind it.
  if (tail_.load() != head_) return false;
  taken_.swap(spill_);
  spilling_.store(false, std::memory_order_release);
  return true;
}

}  // namespace odeon::detail
