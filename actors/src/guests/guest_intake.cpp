#include "guests/guest_intake.hpp"

#include "odeon/actors/detail/guest.hpp"
#include "odeon/actors/detail/node.hpp"

namespace odeon::detail {

void guest_intake::note_gone() noexcept {
  ++gone_;
  // Pairs with `pump`: this sees its mark, or it sees the new count.
  if (--alive_ >= resume_below_.load() || resume_below_.exchange(0) == 0) return;
  node& host = owner_.host();
  host.timers().add(host.net().time().now(), timer_use::upkeep,
                    [this, kept = owner_.shared_from_this()] { pump(); });
}

bool guest_intake::has_room() noexcept {
  if (!parked_.empty()) return false;
  const std::size_t seated = alive_.load();
  if (seated < window / 2) allowance_ = window;
  return seated <= allowance_;
}

void guest_intake::park(callback deliver) {
  parked_.push_back({std::move(deliver), true});
  ++parked_messages_;
  pump();
}

void guest_intake::then(callback step) {
  if (parked_.empty()) return step();
  parked_.push_back({std::move(step), false});
}

void guest_intake::run_first() {
  entry first = std::move(parked_.front());
  parked_.pop_front();
  parked_messages_ -= first.is_message ? 1 : 0;
  first.run();
}

void guest_intake::pass_all() {
  while (!parked_.empty()) run_first();
}

void guest_intake::drop_all() {
  resume_below_.store(0);
  parked_messages_ = 0;
  const std::list<entry> dropped = std::exchange(parked_, {});
}

void guest_intake::pump() {
  const auto seated = [this] { return alive_.load() - parked_messages_; };
  if (seated() < window / 2) allowance_ = window;
  do {
    while (!parked_.empty() && (!parked_.front().is_message || seated() < allowance_)) run_first();
    if (parked_.empty()) return resume_below_.store(0);
    resume_below_.store(parked_messages_ + allowance_ - (window / 2));
  } while (seated() < allowance_);
  if (!has_planned_relief_) plan_relief();
}

void guest_intake::plan_relief() {
  constexpr duration stall = std::chrono::seconds{1};
  node& host = owner_.host();
  has_planned_relief_ = true;
  host.timers().add(host.net().time().now() + stall, timer_use::upkeep,
                    [this, weak = owner_.weak_from_this(), before = gone_.load()] {
                      const std::shared_ptr<guest> kept = weak.lock();
                      if (!kept) return;
                      has_planned_relief_ = false;
                      if (gone_.load() == before && !parked_.empty()) allowance_ *= 2;
                      pump();
                    });
}

}  // namespace odeon::detail
