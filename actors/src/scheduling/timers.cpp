#include "odeon/actors/detail/timers.hpp"

namespace odeon::detail {

timers::id timers::add(time_point due, timer_use use, callback work) {
  std::unique_lock guard{lock_};
  const id timer{due, ++added_};
  if (closed_) return timer;
  schedule_.emplace(timer, entry{std::move(work), use});
  if (use == timer_use::program) ++for_program_;
  if (due < next_due()) {
    next_due_.store(due);
    guard.unlock();
    on_earlier_();
  }
  return timer;
}

timers::schedule::node_type timers::extract(schedule::iterator timer) {
  schedule::node_type taken = schedule_.extract(timer);
  if (taken.mapped().use == timer_use::program) --for_program_;
  next_due_.store(schedule_.empty() ? time_point::max() : schedule_.begin()->first.first);
  return taken;
}

void timers::cancel(id timer) {
  schedule::node_type cancelled;
  const std::lock_guard guard{lock_};
  if (const auto found = schedule_.find(timer); found != schedule_.end())
    cancelled = extract(found);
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
  for_program_.store(0);
  next_due_.store(time_point::max());
}

}  // namespace odeon::detail
