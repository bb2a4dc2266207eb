#pragma once

#include <cstdint>
#include <map>
#include <mutex>

#include "odeon/actors/detail/rank/actor_rank.hpp"
#include "odeon/fabric/detail/base/spin_lock.hpp"

namespace odeon::detail {

/// The posted coroutines that have not ended. They keep their credit, so that a producer cannot
/// start them faster than they end. Any thread may call it.
///
/// They may be waiting for that very producer. So their credit returns all the same after 100 ms,
/// and sooner while this rank waits for credit of its own that is not coming.
class suspended_posts {
 public:
  void attach(actor_rank& host) noexcept { host_ = &host; }

  /// Gives the epoch to `end` it with.
  std::uint64_t begin(const peer_link& from, std::uint64_t cost);
  void end(peer_link& from, std::uint64_t cost, std::uint64_t epoch) noexcept;

  [[nodiscard]] std::size_t count() const noexcept { return count_.load(); }

 private:
  /// It needs the lock, which it releases.
  void plan_review(std::unique_lock<spin_lock>& guard, time_point now, duration pause);
  void review(time_point due, duration pause);

  actor_rank* host_ = nullptr;
  std::atomic<std::size_t> count_{0};
  spin_lock lock_;
  /// The credit that is held, by rank.
  std::map<int, std::uint64_t> held_;
  /// Counts the times that all of it has been returned.
  std::uint64_t epoch_ = 0;
  time_point next_review_ = time_point::max();
  /// Whether that review was planned for a link that is nearly full.
  bool is_urgent_ = false;
  time_point stalled_since_{};
  std::uint64_t own_credit_returned_ = 0;
};

}  // namespace odeon::detail
