#include "grid.hpp"

#include <algorithm>
#include <bit>

namespace heat {
namespace {

/// Output number `index` of SplitMix64 from the seed 0.
std::uint64_t mix(std::uint64_t index) {
  std::uint64_t bits = (index + 1) * 0x9e37'79b9'7f4a'7c15;
  bits = (bits ^ bits >> 30) * 0xbf58'476d'1ce4'e5b9;
  bits = (bits ^ bits >> 27) * 0x94d0'49bb'1331'11eb;
  return bits ^ bits >> 31;
}

}  // namespace

std::size_t share_start(std::size_t total, std::size_t shares, std::size_t index) {
  return total / shares * index + std::min(index, total % shares);
}

void box::diffuse(const double* __restrict before, double* __restrict after) const {
  const auto [plane, row, cell] = strides();
  for (std::size_t z = 0; z < size[0]; ++z) {
    for (std::size_t y = 0; y < size[1]; ++y) {
      const std::size_t start = first_cell() + z * plane + y * row;
      for (std::size_t at = start; at < start + size[2]; ++at) {
        const double around = before[at - plane] + before[at + plane] + before[at - row] +
                              before[at + row] + before[at - 1] + before[at + 1];
        after[at] = before[at] + 0.1 * (around - 6 * before[at]);
      }
    }
  }
}

grid::grid(const triple& size, std::size_t wanted) : size_{size} {
  // Boxes stay longer in x, where rows vectorise and a face is scattered.
  constexpr triple reluctance{1, 1, 8};
  while (boxes() < wanted && cuts_ != size_) {
    std::array<double, 3> length{};
    for (std::size_t axis = 0; axis < 3; ++axis)
      if (cuts_[axis] < size_[axis])
        length[axis] = double(size_[axis]) / double(cuts_[axis] * reluctance[axis]);
    ++cuts_[static_cast<std::size_t>(std::ranges::max_element(length) - length.begin())];
  }
}

triple grid::place_of(std::size_t number) const {
  return {number / cuts_[2] / cuts_[1], number / cuts_[2] % cuts_[1], number % cuts_[2]};
}

box grid::operator[](std::size_t number) const {
  const triple place = place_of(number);
  box part{};
  for (std::size_t axis = 0; axis < 3; ++axis) {
    part.origin[axis] = share_start(size_[axis], cuts_[axis], place[axis]);
    part.size[axis] = share_start(size_[axis], cuts_[axis], place[axis] + 1) - part.origin[axis];
  }
  return part;
}

std::size_t grid::neighbour(std::size_t number, std::size_t axis, bool above) const {
  triple place = place_of(number);
  place[axis] = (place[axis] + (above ? 1 : cuts_[axis] - 1)) % cuts_[axis];
  return (place[0] * cuts_[1] + place[1]) * cuts_[2] + place[2];
}

/// Calls `visit(where it is stored, its index)`.
void grid::for_each_cell(const box& part, auto visit) const {
  const auto [plane, row, cell] = part.strides();
  for (std::size_t z = 0; z < part.size[0]; ++z) {
    for (std::size_t y = 0; y < part.size[1]; ++y) {
      const std::size_t start = part.first_cell() + z * plane + y * row;
      const std::size_t index = index_of({part.origin[0] + z, part.origin[1] + y, part.origin[2]});
      for (std::size_t x = 0; x < part.size[2]; ++x) visit(start + x, index + x);
    }
  }
}

void grid::fill(const box& part, double* cells) const {
  for_each_cell(part, [&](std::size_t at, std::size_t index) {
    cells[at] = static_cast<double>(mix(index) >> 11) * 0x1p-53;
  });
}

std::uint64_t grid::checksum(const box& part, const double* cells) const {
  std::uint64_t sum = 0;
  for_each_cell(part, [&](std::size_t at, std::size_t index) {
    sum += mix(mix(index) ^ std::bit_cast<std::uint64_t>(cells[at]));
  });
  return sum;
}

}  // namespace heat
