#pragma once

#include <algorithm>
#include <span>

#include "select/layout.hpp"

namespace odeon::io::detail {

/// Cuts an interval at the ends of the sorted places, and calls `visit(piece, place)` for each
/// piece. The place is null for one that has none.
template <class F>
void for_each_piece(std::span<const place> places, interval rest, F visit) {
  auto next = std::ranges::upper_bound(places, rest.begin, {},
                                       [](const place& each) { return each.elements.end; });
  while (rest.begin < rest.end) {
    const bool is_placed = next != places.end() && next->elements.begin <= rest.begin;
    const std::uint64_t end = next == places.end() ? rest.end
                              : is_placed          ? next->elements.end
                                                   : next->elements.begin;
    const interval piece{rest.begin, std::clamp(end, rest.begin, rest.end)};
    visit(piece, is_placed ? &*next++ : nullptr);
    rest.begin = piece.end;
  }
}

inline std::uint64_t address_of(std::uint64_t element, const place& within,
                                const layout& facts) noexcept {
  return within.address + (element - within.elements.begin) * facts.element_size();
}

}  // namespace odeon::io::detail
