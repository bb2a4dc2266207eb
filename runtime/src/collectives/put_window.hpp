#pragma once

#include <cstddef>
#include <cstdint>
#include <deque>
#include <memory>
#include <optional>

#include "odeon/qos/detail/engine/message_engine.hpp"

namespace odeon::detail {

class team_core;

/// Puts a long stream of a collective into its receiver's memory, a few pieces at a time. Between
/// hosts the fabric does that with no copy, and by RDMA if it can. It belongs to the master
/// persona, and each put that ends has that resume the collective.
class put_window {
 public:
  static constexpr std::size_t piece_size = std::size_t{1} << 20;

  /// `key` opens the receiver's place for all of `data`, of which the first `start` bytes are
  /// there.
  put_window(team_core& team, std::uint64_t number, peer_link& link, const fabric::memory_key& key,
             fabric::bytes data, std::size_t start);

  /// Starts puts up to that place in the data. A piece is short only if it `may_be_short`, or is
  /// the last.
  void issue(std::size_t reach, bool may_be_short);
  /// Gives the bytes that have arrived since the last call, or nothing once the receiver has taken
  /// its memory away. Throws any other failure.
  [[nodiscard]] std::optional<std::size_t> collect();
  /// Whether the fabric may still read the data.
  [[nodiscard]] bool is_lending() const noexcept;

 private:
  struct piece;

  void start(std::size_t size);

  team_core& team_;
  std::uint64_t number_;
  peer_link& link_;
  fabric::memory_key key_;
  fabric::bytes data_;
  std::size_t issued_;
  std::optional<fabric::region> source_;
  std::deque<std::shared_ptr<piece>> under_way_;
};

}  // namespace odeon::detail
