#include "odeon/personas/detail/timers/timers.hpp"

namespace odeon::detail {

timers::id timers::add(time_point due, timer_use use, callback work) {
  std::unique_lock guard{lock_};
  const id timer{due, ++added_};
  if (closed_) return timer;
  const bool is_held_back = use == timer_use::delayed && due >= horizon_;
  (is_held_back ? held_back_ : schedule_).emplace(timer, entry{std::move(work), use});
  if (is_held_back) return timer;
  ++count_of(use);
  if (use != timer_use::upkeep) ++for_program_;
  if (due < next_due()) {
    next_due_.store(due);
    guard.unlock();
    on_earlier_();
  }
  return timer;
}

timers::schedule::node_type timers::extract(schedule::iterator timer) {
  schedule::node_type taken = schedule_.extract(timer);
  if (taken.mapped().use != timer_use::upkeep) --for_program_;
  note_next_due();
  return taken;
}

void timers::note_next_due() noexcept {
  next_due_.store(schedule_.empty() ? time_point::max() : schedule_.begin()->first.first);
}

void timers::cancel(id timer) {
  schedule::node_type cancelled;
  const std::lock_guard guard{lock_};
  if (const auto found = schedule_.find(timer); found != schedule_.end()) {
    cancelled = extract(found);
    --count_of(cancelled.mapped().use);
  } else {
    cancelled = held_back_.extract(timer);
  }
}

void timers::extend_horizon(time_point horizon) {
  const std::lock_guard guard{lock_};
  horizon_ = horizon;
}

void timers::set_horizon(time_point horizon) {
  {
    const std::lock_guard guard{lock_};
    horizon_ = horizon;
    count_of(timer_use::delayed) += held_back_.size();
    for_program_ += held_back_.size();
    schedule_.merge(held_back_);
    for (auto next = schedule_.lower_bound({horizon, 0}); next != schedule_.end();) {
      if (const auto each = next++; each->second.use == timer_use::delayed) {
        held_back_.insert(extract(each));
        --count_of(timer_use::delayed);
      }
    }
    note_next_due();
  }
  on_earlier_();
}

bool timers::fire_due(time_point now) {
  std::unique_lock guard{lock_};
  // A timer that these callbacks add waits for the next poll, however soon it is due.
  const std::uint64_t last = added_;
  while (!schedule_.empty() && schedule_.begin()->first <= id{now, last} &&
         schedule_.begin()->first.second <= last) {
    {
      const schedule::node_type due = extract(schedule_.begin());
      guard.unlock();
      due.mapped().work();
      // Only now, so that whoever sees the count fall also sees the work that the timer has made.
      --count_of(due.mapped().use);
    }
    guard.lock();
  }
  return true;
}

void timers::close() {
  schedule dropped;
  const std::lock_guard guard{lock_};
  closed_ = true;
  dropped.swap(schedule_);
  dropped.merge(held_back_);
  for_program_.store(0);
  next_due_.store(time_point::max());
}

}  // namespace odeon::detail
