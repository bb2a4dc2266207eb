// The cases of the workload `collectives`, which Odeon's side, MPI's and the harness all share.

#pragma once

#include <chrono>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace bench {

enum class collective {
  barrier,
  allreduce,
  reduce,
  reduce_scatter,
  scan,
  broadcast,
  gather,
  scatter,
  allgather,
  alltoall,
  /// Rank 0 sends its array to the last rank, which sends it back.
  echo,
};

struct collective_case {
  std::string_view name;
  std::string_view family;
  collective kind;
  /// Of one block of doubles: what a rank gives to one other rank, or gets from it.
  std::size_t bytes = 0;

  /// Whether Odeon's side passes vectors by value. MPI's side is the same either way.
  [[nodiscard]] bool is_by_value() const { return family == "by-value"; }
};

struct collective_sweep {
  /// Each word is an operation, a family, a size such as `8`, `64K` or `16M`, or the time for a
  /// case, such as `50ms`. Without an operation or a family it takes all, and without a size the
  /// usual five. Throws for any other word.
  explicit collective_sweep(std::span<const std::string> words);

  std::vector<collective_case> cases;
  std::chrono::milliseconds time_per_case{20};
};

}  // namespace bench
