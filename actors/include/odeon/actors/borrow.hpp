#pragma once

#include <ranges>
#include <span>

namespace odeon {

/// Elements that an operation uses in place.
template <class T>
struct borrowed {
  std::span<const T> elements;
};

/// Lends a contiguous range to an `rpc`, a `post` or a file's write, instead of having it copied.
/// It must stay as it is until that operation has completed. In a call it arrives as a
/// `std::vector`.
template <std::ranges::contiguous_range Range>
  requires std::ranges::borrowed_range<Range>
borrowed<std::ranges::range_value_t<Range>> borrow(Range&& elements) noexcept {
  return {{std::ranges::data(elements), std::ranges::size(elements)}};
}

}  // namespace odeon
