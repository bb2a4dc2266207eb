#pragma once

#include <cstddef>
#include <cstdint>

#include "collectives/team_core.hpp"
#include "odeon/fabric/detail/base/split_mix.hpp"

namespace odeon::detail {

/// Finds out, in the steps of a collective, whether each block that a rank sends is one that its
/// receiver expects. Senders add a hash of each block and receivers subtract it, so every rank
/// comes to the same sum, and that is 0.
class block_balance {
 public:
  /// `index` tells apart the blocks from one rank to another.
  void add_sent(int from, int to, std::size_t size, std::uint32_t index = 0) noexcept {
    add(hash_of(from, to, size, index), from, to);
  }
  void add_expected(int from, int to, std::size_t size, std::uint32_t index = 0) noexcept {
    add(-hash_of(from, to, size, index), from, to);
  }

  [[nodiscard]] fabric::bytes payload() const noexcept { return std::as_bytes(std::span{this, 1}); }

  /// Throws once it has heard of all ranks, unless they agree.
  void read(reader& in, const plan::step& at, const team_core& team);
  void check(const team_core& team) const;

 private:
  static std::uint64_t hash_of(int from, int to, std::size_t size, std::uint32_t index) noexcept {
    std::uint64_t state = static_cast<std::uint64_t>(from) << 32 | static_cast<std::uint32_t>(to);
    state = split_mix(state) ^ size;
    state = split_mix(state) ^ index;
    return split_mix(state);
  }

  void add(std::uint64_t hash, int from, int to) noexcept {
    sum_ += hash;
    by_sender_ += hash * static_cast<std::uint64_t>(from);
    by_receiver_ += hash * static_cast<std::uint64_t>(to);
  }

  std::uint64_t sum_ = 0;
  /// The same, weighted by rank. If all blocks that differ have one sender, the first is `sum_`
  /// times that rank.
  std::uint64_t by_sender_ = 0;
  std::uint64_t by_receiver_ = 0;
};

}  // namespace odeon::detail
