#include "odeon/runtime/detail/rank/closer_list.hpp"

#include <utility>
#include <vector>

namespace odeon::detail {

closer_list::key closer_list::add(closer work) {
  const std::lock_guard guard{lock_};
  waiting_.emplace(next_, std::move(work));
  return next_++;
}

void closer_list::remove(key added) {
  std::unique_lock guard{lock_};
  // It is destroyed outside the lock.
  const auto removed = waiting_.extract(added);
  guard.unlock();
}

std::map<closer_list::key, closer_list::closer> closer_list::take() {
  const std::lock_guard guard{lock_};
  return std::exchange(waiting_, {});
}

task<> closer_list::run() {
  result<> first;
  for (std::map<key, closer> due = take(); !due.empty(); due = take()) {
    std::vector<future<>> running;
    running.reserve(due.size());
    for (const auto& each : due) running.push_back(start(each.second()));
    for (const future<>& each : running) {
      const result<> outcome = co_await each.result();
      if (first) first = outcome;
    }
  }
  first.value();
}

}  // namespace odeon::detail
