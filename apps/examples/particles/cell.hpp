#pragma once

// One square of a periodic plane, as an element of an actor array. Lengths are in squares.

#include <cstdint>
#include <memory>
#include <odeon/odeon.hpp>
#include <vector>

namespace particles {

struct particle {
  std::uint64_t id;
  double x, y;
  double speed_x, speed_y;
};

ODEON_MESSAGE(particle, "particles.particle")

struct summary {
  friend summary operator+(const summary& one, const summary& other) noexcept {
    return {one.count + other.count, one.checksum + other.checksum};
  }

  std::uint64_t count = 0;
  std::uint64_t checksum = 0;
};

ODEON_MESSAGE(summary, "particles.summary")

struct cell_state {
  /// Sorted by id between steps, so that no sum depends on the order of messages.
  std::vector<particle> own;
  std::vector<particle> arrived;
  /// Of this step: the order to advance, and a parcel from each neighbour.
  int messages = 0;
  /// Set only within a step, and so never when the cell moves or is saved.
  caf::response_promise stepped;
};

template <class Inspector>
auto inspect(Inspector& visit, cell_state& it) {
  return visit(it.own, it.arrived, it.messages);
}

ODEON_MESSAGE(cell_state, "particles.cell")

/// Is answered once the cell has moved its particles, and has those that its neighbours sent.
using advance_atom = caf::atom_constant<caf::atom("advance")>;

/// For each cell, the id of its first particle, and then the number of all.
using first_ids = std::shared_ptr<const std::vector<std::uint64_t>>;

/// It also answers `caf::get_atom` with its `summary`.
caf::behavior cell(odeon::element<cell_state>* self, const first_ids& ids);

}  // namespace particles
