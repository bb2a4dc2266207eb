#pragma once

// How a dataset lies in its file. The HDF5 wrapper includes this too, so it needs no library.

#include <algorithm>
#include <cstdint>
#include <functional>
#include <numeric>
#include <string>
#include <vector>

#include "odeon/io/detail/select/element.hpp"
#include "odeon/io/extents.hpp"

namespace odeon::io::detail {

using dims = std::vector<std::uint64_t>;

/// With the padding of its chunks, no dataset has more. No offset in bytes then overflows.
inline constexpr std::uint64_t most_elements = std::uint64_t{1} << 58;

/// How ranks reach the elements.
enum class access : std::uint8_t {
  plain,     ///< At the addresses that the metadata owner hands out.
  deflated,  ///< As whole chunks, which they compress and the metadata owner stores.
  library,   ///< As boxes, which the metadata owner reads and writes through HDF5.
};

/// An element in a file.
struct encoding {
  bool operator==(const encoding&) const = default;

  element type = element::u8;
  bool is_swapped = false;
};

/// Elements are numbered chunk by chunk, and within a chunk row by row. A contiguous dataset counts
/// as one chunk, and a scalar has the shape {1}.
struct layout {
  [[nodiscard]] std::size_t element_size() const noexcept { return size_of(stored.type); }

  std::uint32_t id = 0;
  encoding stored;
  access way = access::plain;
  bool is_chunked = false;
  int gzip = 0;
  dims shape;
  dims most;
  dims chunk;
  /// The file's own, if that is so large that `chunk` is only a part of it.
  dims whole_chunk;
  /// The bytes of one element, as stored.
  std::string fill;
  /// Of a contiguous dataset, if it has room already. Otherwise 0.
  std::uint64_t address = 0;
};

template <class Inspector>
auto inspect(Inspector& visit, layout& it) {
  return visit(it.id, it.stored.type, it.stored.is_swapped, it.way, it.is_chunked, it.gzip,
               it.shape, it.most, it.chunk, it.whole_chunk, it.fill, it.address);
}

/// Elements by their numbers.
struct interval {
  auto operator<=>(const interval&) const = default;

  std::uint64_t begin = 0;
  std::uint64_t end = 0;
};

template <class Inspector>
auto inspect(Inspector& visit, interval& it) {
  return visit(it.begin, it.end);
}

/// Elements that lie side by side in the file. Those that have no place have never been written.
struct place {
  interval elements;
  /// Only under `access::plain`.
  std::uint64_t address = 0;
};

template <class Inspector>
auto inspect(Inspector& visit, place& it) {
  return visit(it.elements, it.address);
}

/// A chunk on its way to or from the metadata owner.
struct parcel {
  std::uint64_t chunk = 0;
  bool is_deflated = false;
  /// Empty for one that has never been written.
  std::string bytes{};
  /// Which elements count, a bit each. Empty for all.
  std::vector<std::uint64_t> mask{};
};

template <class Inspector>
auto inspect(Inspector& visit, parcel& it) {
  return visit(it.chunk, it.is_deflated, it.bytes, it.mask);
}

constexpr std::uint64_t divide_up(std::uint64_t whole, std::uint64_t part) noexcept {
  return whole / part + (whole % part != 0 ? 1 : 0);
}

/// `most_elements + 1` stands for any more.
constexpr std::uint64_t capped_product(std::uint64_t one, std::uint64_t other) noexcept {
  return other != 0 && one > most_elements / other ? most_elements + 1 : one * other;
}

inline std::uint64_t volume_of(const dims& shape) noexcept {
  return std::accumulate(shape.begin(), shape.end(), std::uint64_t{1}, capped_product);
}

/// A box of at most that many elements, which takes the last axes whole and cuts one evenly.
inline dims box_within(const dims& shape, std::uint64_t elements) {
  dims box(shape.size());
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    const std::uint64_t length = std::max<std::uint64_t>(shape[axis], 1);
    const std::uint64_t room = std::max<std::uint64_t>(elements, 1);
    box[axis] = length == unlimited ? room : divide_up(length, divide_up(length, room));
    elements = box[axis] == length ? elements / length : 1;
  }
  return box;
}

/// Widens `shape` to hold `other`.
inline void cover(dims& shape, const dims& other) {
  shape.resize(std::max(shape.size(), other.size()));
  for (std::size_t axis = 0; axis < other.size(); ++axis)
    shape[axis] = std::max(shape[axis], other[axis]);
}

}  // namespace odeon::io::detail
