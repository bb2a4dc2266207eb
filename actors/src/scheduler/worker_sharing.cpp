// How jobs move between workers: by theft, and by gathering the actors on one.

#include <algorithm>

#include "scheduler/scheduler.hpp"

namespace odeon::detail {

runnable* worker::steal() {
  const auto& workers = owner_.workers();
  if (workers.size() == 1 || is_left_out(owner_.sharing().gatherer())) return nullptr;
  const auto other = [&](std::size_t turn) -> worker& {
    const std::size_t offset = 1 + turn % (workers.size() - 1);
    return *workers[(static_cast<std::size_t>(index_) + offset) % workers.size()];
  };
  if (const auto jobs = other(++steal_attempts_).jobs_.queue().steal(); !jobs.empty()) {
    for (std::size_t index = 1; index < jobs.size(); ++index) jobs_.queue().push(jobs[index]);
    count_up(counts.steals);
    return jobs.front();
  }
  constexpr unsigned attempts_between_looks = 64;
  // A woken job is left to its waker, unless it is still there at a second look: moving it costs
  // more than most turns. The looks are rare because each takes a cache line from the victim.
  if (steal_attempts_ % attempts_between_looks != 0 && !owner_.oversubscribed()) return nullptr;
  if (noticed_job_ == nullptr) ++noticed_victim_;
  worker& victim = other(noticed_victim_);
  runnable* job = victim.jobs_.peek_next();
  const std::uint64_t turn = victim.counts.finished.load(std::memory_order_relaxed);
  if (noticed_job_ == nullptr) {
    noticed_job_ = job;
    noticed_at_turn_ = turn;
    return nullptr;
  }
  if (std::exchange(noticed_job_, nullptr) != job || noticed_at_turn_ != turn ||
      !victim.jobs_.steal_next(job))
    return nullptr;
  count_up(counts.steals);
  return job;
}

void worker::review_sharing() {
  const auto& workers = owner_.workers();
  std::uint64_t messages = 0;
  for (const auto& each : workers)
    messages += each->counts.messages.load(std::memory_order_relaxed);
  const auto busiest = std::ranges::max_element(workers, {}, [](const auto& each) {
    return each->jobs_.queue().size() + (each->has_jobs() ? 1 : 0);
  });
  owner_.sharing().review(now_, messages, (*busiest)->index_);
}

bool worker::passes_on(runnable* job) {
  const int gatherer = owner_.sharing().gatherer();
  if (!is_left_out(gatherer) || actor_of(*job) == nullptr) return false;
  owner_.workers()[static_cast<std::size_t>(gatherer)]->jobs_.queue().push(job);
  owner_.sleepers().wake(gatherer);
  return true;
}

}  // namespace odeon::detail
