#pragma once

#include <atomic>
#include <cstdint>
#include <memory>
#include <vector>

#include "odeon/runtime/detail/calls/remote_function.hpp"

namespace odeon::detail {

/// Runs the calls that are for the scheduler's persona or any worker. One that names a `dist` which
/// is not made yet waits with the master, and holds up no other.
class placed_calls {
 public:
  placed_calls(runtime& rt, dist_table& dists, suspended_posts& posts)
      : rt_{rt}, dists_{dists}, posts_{posts} {}

  void attach(actor_rank& host) noexcept { host_ = &host; }

  /// The poller only. Throws for a record that makes no sense.
  void take(peer_link& from, const qos::record& record, std::uint64_t cost);
  /// On the master, after a `dist` was made.
  void retry();
  /// On the master. Drops the waiting calls of a lost rank.
  void forget(const peer_link& lost);

  /// Any thread.
  [[nodiscard]] bool has_waiting() const noexcept { return waiting_count_.load() != 0; }

 private:
  struct call : recycled {
    peer_link* from = nullptr;
    odeon::place where = odeon::place::any_worker;
    invoker function = nullptr;
    std::uint64_t cost = 0;
    fabric::buffer body;
    attachment_list attached;
  };

  void dispatch(std::unique_ptr<call> next);
  void run(std::unique_ptr<call> next);

  runtime& rt_;
  dist_table& dists_;
  suspended_posts& posts_;
  actor_rank* host_ = nullptr;
  std::atomic<std::uint64_t> retries_{0};
  /// It belongs to the master.
  std::vector<std::unique_ptr<call>> waiting_;
  std::atomic<std::size_t> waiting_count_{0};
};

}  // namespace odeon::detail
