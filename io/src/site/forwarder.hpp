#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <optional>

#include "file/memory_meter.hpp"
#include "site/arrival.hpp"

namespace odeon::io::detail {

/// The first hop of a message, as a signed distance round the team: the leading digit of the whole
/// distance, in base 16 with the digits -8 to 8. So a rank has at most 16 neighbours for each digit
/// of the team's size, and a message takes at most one hop for each.
[[nodiscard]] std::int64_t stride_towards(int from, int to, int team_size) noexcept;

/// What a piece has used of the credit of the hop by which it came. The stride is 0 for whatever
/// starts at this rank.
struct hop_credit {
  std::int64_t stride = 0;
  std::uint64_t bytes = 0;
};

/// A message that is ready for a link.
struct departure {
  int to;
  fabric::buffer whole;
  memory_meter::charge held;
  hop_credit used{};
};

/// Carries messages between ranks that are no neighbours, in pieces, by way of ranks that are. It
/// does no I/O itself, and belongs to an aggregator. Ranks are those of the file's team.
///
/// Each hop but the last needs credit, which bounds what a rank holds for others. Strides shrink
/// along a path, so no circle of ranks can wait for each other's credit. The last hop needs none,
/// because a rank has asked for all that it is sent.
class forwarder {
 public:
  struct terms {
    int rank;
    int team_size;
    /// What a rank may hold for others, in bytes. It is the same on every rank.
    std::uint64_t capacity;
  };

  /// The caller passes on each `departure` that `transmit` is given, and later tells
  /// `on_acknowledged`.
  forwarder(const terms& agreed, fabric::buffer_pool& pool, std::shared_ptr<memory_meter> meter,
            std::function<void(departure&&)> transmit);

  [[nodiscard]] bool is_neighbor(int rank) const noexcept;
  /// To a rank that is no neighbour.
  void send(int rank, fabric::bytes whole);
  /// What this rank's own pieces take while they wait for credit.
  [[nodiscard]] std::uint64_t own_bytes_waiting() const noexcept { return own_bytes_waiting_; }

  /// Gives the message that the piece completes, if any. Both throw `errc::malformed`.
  std::optional<arrival> on_piece(const arrival& piece);
  void on_credit(const arrival& credit);
  void on_acknowledged(const hop_credit& used);

  /// Whether no credit is owed by this rank or to it.
  [[nodiscard]] bool is_drained() const noexcept { return outgoing_.empty() && incoming_.empty(); }

 private:
  struct outgoing_hop {
    std::uint64_t credit_used = 0;
    std::deque<departure> waiting;
  };

  struct incoming_hop {
    /// For pieces that are still here, and for those that have gone on.
    std::uint64_t held = 0;
    std::uint64_t owed = 0;
  };

  struct partial_message {
    std::uint64_t size = 0;
    fabric::buffer so_far;
  };

  [[nodiscard]] int rank_at(std::int64_t stride) const noexcept;
  [[nodiscard]] bool admits(std::uint64_t used, std::uint64_t cost) const noexcept;
  [[nodiscard]] departure depart(int to, fabric::buffer&& whole, const hop_credit& used) const;
  void pass_on(const piece_header& about, fabric::bytes part, const hop_credit& used);
  void send_admitted(std::int64_t stride);
  std::optional<arrival> assemble(const piece_header& about, fabric::bytes part);

  terms terms_;
  std::uint64_t credit_per_hop_;
  /// With its headers.
  std::uint64_t piece_size_;
  fabric::buffer_pool& pool_;
  std::shared_ptr<memory_meter> meter_;
  std::function<void(departure&&)> transmit_;

  /// By stride, while any credit is in use.
  std::map<std::int64_t, outgoing_hop> outgoing_;
  std::map<std::int64_t, incoming_hop> incoming_;
  std::uint64_t own_bytes_waiting_ = 0;
  /// By source.
  std::map<std::uint32_t, partial_message> partial_;
};

}  // namespace odeon::io::detail
