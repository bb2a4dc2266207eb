#pragma once

#include <caf/abstract_actor.hpp>
#include <cstddef>
#include <unordered_map>

#include "odeon/fabric/detail/base/biased_lock.hpp"
#include "odeon/personas/future.hpp"

namespace odeon::detail {

class scheduler;

/// Holds back the tasks that post to actors of their own rank, as a link's credit holds back those
/// that post to other ranks. Any thread may call it.
class mailbox_pacer {
 public:
  mailbox_pacer(scheduler& owner, std::size_t soft_limit) noexcept
      : owner_{owner}, limit_{soft_limit} {}

  /// After a post that takes that much memory. After each limit's worth to one actor, the future
  /// waits until that actor has caught up. After each limit's worth in all, it waits until the
  /// actors that can run have had a turn.
  future<> pace(caf::abstract_actor& target, std::size_t bytes);

 private:
  scheduler& owner_;
  std::size_t limit_;
  biased_lock lock_;
  std::unordered_map<caf::actor_id, std::size_t> posted_to_;
  std::size_t posted_in_all_ = 0;
};

}  // namespace odeon::detail
