#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <vector>

#include "odeon/runtime/runtime.hpp"

namespace odeon::detail {

/// How one member of a team reaches the shards of a container. In a large team, all that goes to
/// another host passes one rank there. So a rank sends only to its own host's ranks, and to one of
/// each other host. Any thread may call it.
class shard_routes {
 public:
  /// Ranks of the job. `next` is the owner, or passes things on to it.
  struct route {
    int owner;
    int next;
  };

  /// Teams up to this size send straight to the owner.
  static constexpr int most_direct = 16;

  shard_routes(runtime& rt, const team& members);

  [[nodiscard]] runtime& rt() const noexcept { return host_.face(); }
  [[nodiscard]] actor_rank& host() const noexcept { return host_; }
  [[nodiscard]] const team& members() const noexcept { return members_; }

  /// By the high bits of a number that is spread evenly.
  [[nodiscard]] route to_hash(std::uint64_t hash) const noexcept {
    return routes_[(hash >> 32) * routes_.size() >> 32];
  }
  /// By any number, counting round the members.
  [[nodiscard]] route to_turn(std::uint64_t turn) const noexcept {
    return routes_[turn % routes_.size()];
  }

  /// For a write of that many bytes that is passed on, with its future of `room`. The rank between
  /// takes all that comes, so now and then this waits until that rank has room too.
  future<> pace(route way, std::size_t bytes, future<> room);

  /// Throws `errc::misuse` elsewhere.
  void expect_master(const char* call) const;

 private:
  actor_rank& host_;
  team members_;
  /// By member.
  std::vector<route> routes_;
  /// The bytes that were written by way of other ranks since it last waited, by that rank.
  std::map<int, std::atomic<std::size_t>> unpaced_;
  std::size_t window_ = 0;
};

}  // namespace odeon::detail
