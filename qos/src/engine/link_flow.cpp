#include "odeon/qos/detail/engine/link_flow.hpp"

#include <algorithm>
#include <memory>
#include <mutex>

#include "odeon/qos/detail/engine/frame_marks.hpp"
#include "odeon/qos/detail/engine/message_engine.hpp"

namespace odeon::detail {

void link_flow::surcharge(std::uint64_t cost) {
  const std::lock_guard guard{link_.send_lock_};
  link_.protocol_.sending().charge(cost);
  count_up(surcharges_sent_, cost);
}

std::uint64_t link_flow::charged() const noexcept {
  // These two are read first, so that the sum is never too small.
  const std::uint64_t extra = surcharges_sent_.load();
  const std::uint64_t handed = link_.handed_.cost();
  return link_.credit().charged() + handed - extra;
}

std::uint64_t link_flow::unreleased() const noexcept {
  // A frame's messages may be gone before it counts as arrived.
  const std::uint64_t released = link_.protocol_.receiving().released();
  return std::max(link_.counts.arrived.load() + surcharges_received_.load(), released) - released;
}

void link_flow::release(std::uint64_t cost) {
  if (link_.protocol_.receiving().release(cost)) return return_credit();
  link_.owner_.owe_credit();
}

void link_flow::return_credit() {
  const std::lock_guard guard{link_.send_lock_};
  if (link_.protocol_.receiving().unreported() != 0) link_.transmit_credit();
}

void link_flow::when_room(callback then) {
  if (recorder* const to = link_.owner_.recording(); to != nullptr && !link_.credit().has_room())
    then = [stall = std::make_unique<recorded>(to, [this] { return stall_on(link_.rank()); }),
            then = std::move(then)]() mutable {
      stall.reset();
      then();
    };
  {
    const std::lock_guard guard{link_.send_lock_};
    waiters_.push_back(std::move(then));
    // Pairs with `pass_on_credit`: the poller sees the waiter, or the check below sees the credit.
    waiting_.fetch_add(1);
  }
  offer_room();
}

void link_flow::offer_room() {
  if (!link_.credit().has_room()) return;
  std::vector<callback> served;
  {
    const std::lock_guard guard{link_.send_lock_};
    served.swap(waiters_);
  }
  for (callback& then : served) then();
  // Only now, so that a waiter is always seen as either waiting or runnable.
  waiting_.fetch_sub(served.size());
}

void link_flow::drop_waiters() {
  std::vector<callback> dropped;
  const std::lock_guard guard{link_.send_lock_};
  dropped.swap(waiters_);
  waiting_.fetch_sub(dropped.size());
}

bool link_flow::relieve(time_point now) {
  // Its credit is not overdue before it has arrived, which needs nothing of the producer.
  if (link_.counts.bytes_in_transfer.load() != 0) return false;
  const std::lock_guard guard{link_.send_lock_};
  return link_.protocol_.sending().relieve(now);
}

void link_flow::forgive_debt() {
  const std::lock_guard guard{link_.send_lock_};
  link_.protocol_.sending().forgive_debt();
}

void link_flow::widen(std::uint64_t extra) noexcept {
  link_.protocol_.sending().widen(extra);
}

}  // namespace odeon::detail
