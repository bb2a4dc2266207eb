#pragma once

#include <cstddef>
#include <cstdint>

#include "collectives/team_core.hpp"
#include "odeon/actors/detail/codec/codec.hpp"
#include "odeon/fabric/detail/base/split_mix.hpp"

namespace odeon::detail {

/// Finds out, in the steps of a collective, whether each block that a rank sends is one that its
/// receiver expects. Senders add a hash of each block and receivers subtract it, so every rank
/// comes to the same sum, and that is 0.
class block_balance {
 public:
  /// `index` tells apart the blocks from one rank to another.
  void add_sent(int from, int to, std::size_t size, std::uint32_t index = 0) noexcept {
    sum_ += hash_of(from, to, size, index);
  }
  void add_expected(int from, int to, std::size_t size, std::uint32_t index = 0) noexcept {
    sum_ -= hash_of(from, to, size, index);
  }

  [[nodiscard]] fabric::bytes payload() const noexcept {
    return std::as_bytes(std::span{&sum_, 1});
  }

  /// Throws once it has heard of all ranks, unless they agree.
  void read(reader& in, const plan::step& at, const plan& layout) {
    sum_ = decode<std::uint64_t>(in) + (at.which == plan::way::from_parent ? 0 : sum_);
    if (at.ours.size() + at.theirs.size() >= layout.size()) check();
  }

  void check() const {
    if (sum_ != 0)
      throw peer_failure{
          {errc::misuse, "a rank sends another count of elements than its receiver expects"}};
  }

 private:
  static std::uint64_t hash_of(int from, int to, std::size_t size, std::uint32_t index) noexcept {
    std::uint64_t state = static_cast<std::uint64_t>(from) << 32 | static_cast<std::uint32_t>(to);
    state = split_mix(state) ^ size;
    state = split_mix(state) ^ index;
    return split_mix(state);
  }

  std::uint64_t sum_ = 0;
};

}  // namespace odeon::detail
