#pragma once

#include "arrays/array_table.hpp"
#include "arrays/mover.hpp"
#include "collectives/quiescence.hpp"
#include "collectives/team_core.hpp"
#include "odeon/runtime/detail/collectives/loss_listeners.hpp"
#include "odeon/runtime/runtime.hpp"

namespace odeon::detail {

/// A rank's actor arrays, and what they need of the parts below them.
struct rank_arrays {
  rank_arrays(runtime& face, loss_listeners& listeners) noexcept
      : mover{face, table}, losses{listeners} {}

  static rank_arrays& of(runtime& face) noexcept { return *face.arrays_; }

  void attach(actor_rank& host, team_core& all_ranks, quiescence& detector) noexcept {
    table.attach(host);
    world = &all_ranks;
    quiet = &detector;
  }

  array_table table;
  array_mover mover;
  loss_listeners& losses;
  team_core* world = nullptr;
  quiescence* quiet = nullptr;
};

}  // namespace odeon::detail
