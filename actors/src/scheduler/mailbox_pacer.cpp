#include "scheduler/mailbox_pacer.hpp"

#include <mutex>

#include "caf/mailbox.hpp"
#include "caf/runnable.hpp"
#include "scheduler/scheduler.hpp"

namespace odeon::detail {

future<> mailbox_pacer::pace(caf::abstract_actor& target, std::size_t bytes) {
  constexpr std::size_t most_remembered = 4096;
  std::unique_lock guard{lock_};
  std::size_t& posted = posted_to_[target.id()];
  posted += bytes;
  posted_in_all_ += bytes;
  if (posted < limit_ && posted_in_all_ < limit_) [[likely]]
    return {};
  const bool is_full = posted >= limit_;
  if (is_full) posted = 0;
  posted_in_all_ = 0;
  if (posted_to_.size() > most_remembered) {
    // The counts fade, so that an actor which gets little or has ended is forgotten.
    for (auto& [actor, count] : posted_to_) count /= 2;
    std::erase_if(posted_to_, [](const auto& each) { return each.second < 1024; });
  }
  guard.unlock();

  owner_.introduce(this_context());
  auto [room, done] = make_future<void>();
  callback go_on = [done = std::move(done)]() mutable { done({}); };
  // A blocking actor would skip the mark for ever.
  if (is_full && dynamic_cast<caf::scheduled_actor*>(&target) != nullptr) {
    mark_mailbox(target, std::move(go_on));
  } else {
    owner_.enqueue_last(new task_job{std::move(go_on)});
  }
  return std::move(room);
}

}  // namespace odeon::detail
