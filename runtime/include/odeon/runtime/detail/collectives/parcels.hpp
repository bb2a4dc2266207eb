#pragma once

#include <cstddef>

#include "odeon/actors/detail/codec/wire.hpp"
#include "odeon/runtime/detail/collectives/plan.hpp"

namespace odeon::detail {

class team_core;

/// The short parts of an all-to-all, a gather or a scatter. They travel in the steps, each of which
/// brings them nearer to their ranks, so that no rank sends more messages than in a barrier.
class parcel_router {
 public:
  explicit parcel_router(team_core& team);

  /// The longest part that should go this way.
  [[nodiscard]] std::size_t limit() const noexcept { return limit_; }

  /// For another rank of the team.
  void add(int to, fabric::bytes part);

  /// Gives `heading`, and then the parcels that leave in that step. The bytes stay until the next
  /// call.
  fabric::bytes pass_on(const plan::step& at, fabric::bytes heading = {});

  /// Reads the rest of a message, and calls `deliver(from, part)` for each parcel for this rank.
  void take(reader& in, const auto& deliver) {
    while (in.remaining() != 0) {
      const parcel next = read_parcel(in);
      next.to == plan_.rank() ? deliver(next.from, next.part) : append(held_, next);
    }
  }

 private:
  struct parcel {
    int from;
    int to;
    fabric::bytes part;
  };

  parcel read_parcel(reader& in) const;
  void append(fabric::buffer& list, const parcel& next);

  const plan& plan_;
  fabric::buffer_pool& pool_;
  std::size_t limit_;
  fabric::buffer held_;
  fabric::buffer leaving_;
};

}  // namespace odeon::detail
