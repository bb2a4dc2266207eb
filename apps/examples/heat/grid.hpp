#pragma once

// The geometry and the arithmetic, which know nothing of Odeon.

#include <array>
#include <cstddef>
#include <cstdint>

namespace heat {

/// Along z, y and x. Cells that differ only in x are adjacent in memory.
using triple = std::array<std::size_t, 3>;

/// A block of cells, which is stored with one layer of ghost cells all round it.
struct box {
  [[nodiscard]] triple strides() const { return {(size[1] + 2) * (size[2] + 2), size[2] + 2, 1}; }
  [[nodiscard]] std::size_t stored_cells() const { return (size[0] + 2) * strides()[0]; }
  /// Where the first cell that is no ghost is stored.
  [[nodiscard]] std::size_t first_cell() const { return strides()[0] + strides()[1] + 1; }

  /// Computes `after` from `before`, whose ghosts hold the neighbours' faces.
  void diffuse(const double* before, double* after) const;

  triple origin;
  triple size;
};

/// A periodic grid, cut into numbered boxes.
class grid {
 public:
  /// Makes at least `wanted` boxes, or one for each cell if there are fewer cells.
  grid(const triple& size, std::size_t wanted);

  [[nodiscard]] std::size_t boxes() const { return cuts_[0] * cuts_[1] * cuts_[2]; }
  [[nodiscard]] box operator[](std::size_t number) const;
  /// May be the box itself.
  [[nodiscard]] std::size_t neighbour(std::size_t number, std::size_t axis, bool above) const;

  /// A cell's place in the whole field.
  [[nodiscard]] std::size_t index_of(const triple& cell) const {
    return (cell[0] * size_[1] + cell[1]) * size_[2] + cell[2];
  }

  /// Gives a box its initial values, which depend only on each cell's index.
  void fill(const box& part, double* cells) const;
  /// The sum of these over all boxes does not depend on how the grid is cut.
  [[nodiscard]] std::uint64_t checksum(const box& part, const double* cells) const;

 private:
  [[nodiscard]] triple place_of(std::size_t number) const;
  void for_each_cell(const box& part, auto visit) const;

  triple size_;
  triple cuts_{1, 1, 1};
};

/// Where share number `index` begins, when `total` things are dealt evenly into `shares`.
std::size_t share_start(std::size_t total, std::size_t shares, std::size_t index);

}  // namespace heat
