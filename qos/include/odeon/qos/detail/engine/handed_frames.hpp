#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/detail/base/spin_lock.hpp"
#include "odeon/qos/detail/engine/lane.hpp"

namespace odeon::detail {

/// The frames that senders have left for whoever holds their link, oldest first. Any thread may
/// add one. Only the link's holder takes them.
class handed_frames {
 public:
  /// Bounds how far a link can be past its credit. One more sender waits for the link.
  static constexpr std::size_t most = 32;

  /// Takes the frame, whose `cost` in credit is not 0. False, having done nothing, if it is full.
  [[nodiscard]] bool try_add(lane which, fabric::buffer& frame, std::uint64_t cost) {
    const std::lock_guard guard{lock_};
    if (added_.size() == most) return false;
    added_.push_back({which, std::move(frame), cost});
    cost_.fetch_add(cost);
    return true;
  }

  /// Of the frames that have not been taken.
  [[nodiscard]] std::uint64_t cost() const noexcept { return cost_.load(); }

  /// Calls `take(lane, buffer&)` for each, which charges the link for it.
  void take_all(const auto& take) {
    {
      const std::lock_guard guard{lock_};
      taken_.swap(added_);
    }
    for (entry& each : taken_) {
      take(each.which, each.frame);
      cost_.fetch_sub(each.cost);
    }
    taken_.clear();
  }

 private:
  struct entry {
    lane which;
    fabric::buffer frame;
    std::uint64_t cost;
  };

  std::atomic<std::uint64_t> cost_{0};
  spin_lock lock_;
  std::vector<entry> added_;
  std::vector<entry> taken_;
};

}  // namespace odeon::detail
