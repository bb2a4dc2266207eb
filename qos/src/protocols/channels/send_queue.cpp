#include "protocols/channels/send_queue.hpp"

#include <algorithm>
#include <functional>

namespace odeon::qos::detail {

std::optional<std::uint64_t> send_queue::find(std::uint64_t token) const noexcept {
  // Many are cancelled together, oldest first or newest first.
  for (std::uint64_t step = 0; 2 * step < sends_.size(); ++step)
    for (const std::uint64_t id : {sends_.first() + step, sends_.next() - 1 - step})
      if (sends_[id].token == token && !sends_[id].is_finished) return id;
  return std::nullopt;
}

void send_queue::finish(std::uint64_t id) noexcept {
  entry& done = sends_[id];
  --count_;
  bytes_ -= done.size;
  done.payload = {};
  done.is_finished = true;
  skip_finished();
  while (!sends_.empty() && sends_.front().is_finished) sends_.pop();
  while (has_waiting() && sends_.back().is_finished) sends_.pop_back();
  for (; !alarms_.empty() && is_stale(alarms_.front()); alarms_.pop_back())
    std::ranges::pop_heap(alarms_, std::greater{});
}

void send_queue::watch(time_point deadline) {
  // An early deadline at the top must not keep those of finished sends for ever.
  if (alarms_.size() > 2 * count_ + 64) {
    alarms_.clear();
    for (std::uint64_t id = sends_.first(); id != sends_.next(); ++id)
      if (const entry& each = sends_[id]; !each.is_finished && each.deadline != never)
        alarms_.emplace_back(each.deadline, id);
    std::ranges::make_heap(alarms_, std::greater{});
  }
  alarms_.emplace_back(deadline, sends_.next());
  std::ranges::push_heap(alarms_, std::greater{});
}

bool send_queue::is_stale(const alarm& set) const noexcept {
  // The id of a send that never started may have gone to another.
  return !is_unfinished(set.second) || sends_[set.second].deadline != set.first;
}

}  // namespace odeon::qos::detail
