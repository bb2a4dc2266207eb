#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <vector>

#include "collectives/agreement.hpp"
#include "odeon/personas/task.hpp"
#include "odeon/runtime/team.hpp"

namespace odeon::detail {

/// Counts that only rise, as a rank sampled them or as summed over the job.
template <std::size_t Size>
using counts = std::array<std::uint64_t, Size>;

/// One of the runtime's own sequences of collectives, over the ranks that live. It belongs to the
/// master persona.
class waves {
 public:
  explicit waves(std::shared_ptr<team_core> everyone) : core_{std::move(everyone)} {}

  [[nodiscard]] team ranks() const noexcept { return team{core_}; }

  /// One wave. If two in a row give the same sums, then no count moved on any rank between them,
  /// and the sums describe one moment of the whole job.
  template <std::size_t Size>
  future<counts<Size>> sum(const counts<Size>& mine) const {
    return ranks().allreduce(mine, [](counts<Size> left, const counts<Size>& right) {
      std::ranges::transform(left, right, left.begin(), std::plus<>{});
      return left;
    });
  }

  /// Collective. Leaves the lost ranks out from now on. It needs no majority: ranks that are cut
  /// off from the rest must be able to end too.
  future<agreement::decision> regroup(bool objects);

  /// The same on all the ranks that are in.
  [[nodiscard]] const std::vector<int>& left_out() const noexcept { return left_out_; }

  /// Runs `attempt` until it has succeeded on all the ranks that live.
  task<> complete(std::function<task<>()> attempt);

  /// Whether the outcome is the loss of a rank, which the job survives. Throws any other failure.
  [[nodiscard]] static bool is_loss(const result<>& outcome);

 private:
  std::shared_ptr<team_core> core_;
  std::vector<int> left_out_;
};

}  // namespace odeon::detail
