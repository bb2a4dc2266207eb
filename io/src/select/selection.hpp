#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "odeon/io/detail/select/element.hpp"
#include "odeon/io/extents.hpp"

namespace odeon::io::detail {

/// The positions that a selection takes along one axis, in blocks. If they all touch, `stride` and
/// `block` are 1.
struct axis {
  bool operator==(const axis&) const = default;

  [[nodiscard]] std::uint64_t position(std::uint64_t index) const noexcept {
    return block == 1 ? start + index * stride : start + index / block * stride + index % block;
  }
  /// Only if it has any.
  [[nodiscard]] std::uint64_t end() const noexcept { return position(count - 1) + 1; }

  /// How many of its positions lie before that one.
  [[nodiscard]] std::uint64_t count_before(std::uint64_t limit) const noexcept {
    if (limit <= start) return 0;
    const std::uint64_t span = limit - start;
    return std::min(count,
                    stride == 1 ? span : span / stride * block + std::min(span % stride, block));
  }

  std::uint64_t start;
  /// Of positions, not of blocks.
  std::uint64_t count;
  std::uint64_t stride;
  std::uint64_t block;
  /// In memory, from one position's elements to the next one's.
  std::uint64_t step;
};

using axes_view = std::span<const axis>;

/// A slab that has been checked, in the positions of its dataset.
class selection {
 public:
  /// The slab counts from `origin`, and must fit within `limit` and within `available` elements of
  /// memory. Throws otherwise.
  selection(const slab& where, const extents& origin, const extents& limit, std::size_t available);

  /// Only for `try_box`, which does the same for a slab of `start` and `count` alone. That gives
  /// false instead of throwing.
  selection() noexcept = default;
  bool try_box(const extents& start, const extents& count, const extents& origin,
               const extents& limit, std::size_t available) noexcept;

  [[nodiscard]] axes_view axes() const noexcept { return {axes_.data(), size_}; }
  [[nodiscard]] std::uint64_t elements() const noexcept { return elements_; }

  /// Both copy between the program's memory and the same elements packed.
  void gather(const std::byte* memory, std::byte* packed, element type) const noexcept;
  void scatter(const std::byte* packed, std::byte* memory, element type) const noexcept;
  /// From now on it describes packed elements.
  void pack() noexcept;

 private:
  template <class F>
  void for_each_row(F visit) const;

  std::array<axis, extents::max_axes> axes_;
  std::size_t size_ = 0;
  std::uint64_t elements_ = 1;
  bool is_packed_ = false;
};

/// Whether two selections of one dataset share an element.
bool overlap(axes_view one, axes_view other) noexcept;

}  // namespace odeon::io::detail
