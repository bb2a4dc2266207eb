#pragma once

// The algorithms for long arrays. Each adds one rank's streams to a schedule.

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "collectives/schedule.hpp"

namespace odeon::detail {

/// Cuts an array into one block for each rank.
class block_table {
 public:
  block_table() = default;
  /// Equal blocks of that many bytes.
  explicit block_table(std::size_t size) noexcept : size_{size} {}
  block_table(std::span<const std::size_t> counts, std::size_t element_size);

  [[nodiscard]] std::size_t start_of(int rank) const noexcept {
    const auto index = static_cast<std::size_t>(rank);
    return starts_.empty() ? index * size_ : starts_[index];
  }
  [[nodiscard]] schedule::slice of(rank_range ranks) const noexcept {
    return {start_of(ranks.first), start_of(ranks.end) - start_of(ranks.first)};
  }
  [[nodiscard]] schedule::slice of(int rank) const noexcept { return of({rank, rank + 1}); }

 private:
  std::size_t size_ = 0;
  std::vector<std::size_t> starts_;
};

/// What the algorithms work on. `output` is `input`, or this rank's block of it, or the reverse, or
/// they do not overlap.
struct array_call {
  schedule& streams;
  const plan& layout;
  fabric::bytes input;
  std::span<std::byte> output;
  /// Gives memory that lasts as long as the collective.
  std::function<std::byte*(std::size_t)> scratch;
};

/// Along a binary tree of hosts, and another in each host. A rank sends the array three times at
/// most. The root has only an input, and the others only an output.
void add_broadcast(const array_call& call, int root);
/// Along a ring if the blocks are long, and otherwise by Bruck's doubling. A rank sends the array
/// once.
void add_allgather(const array_call& call, const block_table& blocks);

// By recursive halving, in which a rank sends the array once. An allreduce then takes the same way
// back, and so sends it about twice.
void add_allreduce(const array_call& call, const combiner& operation);
void add_reduce(const array_call& call, const combiner& operation, int root);
void add_reduce_scatter(const array_call& call, const combiner& operation,
                        const block_table& blocks);

/// Up a binary tree and down again. A rank sends the array three times at most, or four times for
/// an exclusive scan, whose output may not be its input.
void add_scan(const array_call& call, const combiner& operation, bool is_inclusive);

}  // namespace odeon::detail
