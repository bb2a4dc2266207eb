#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>

namespace odeon::io {

/// A length that has no end.
inline constexpr std::uint64_t unlimited = std::numeric_limits<std::int64_t>::max();

/// One number for each axis of a dataset: a shape, a position or a step. The last axis varies
/// fastest. A negative number is refused where it is used.
class extents {
 public:
  static constexpr std::size_t max_axes = 8;

  constexpr extents() noexcept = default;

  // g++ 12 refuses an initializer_list inside co_await.
  template <std::integral... Numbers>
    requires(sizeof...(Numbers) >= 1 && sizeof...(Numbers) <= max_axes)
  constexpr extents(Numbers... numbers) noexcept
      : numbers_{static_cast<std::uint64_t>(numbers)...}, size_{sizeof...(Numbers)} {}

  /// Throws `errc::too_large` for more than `max_axes`.
  extents(std::span<const std::uint64_t> numbers);

  [[nodiscard]] constexpr std::size_t size() const noexcept { return size_; }
  [[nodiscard]] constexpr bool empty() const noexcept { return size_ == 0; }
  [[nodiscard]] constexpr const std::uint64_t* begin() const noexcept { return numbers_.data(); }
  [[nodiscard]] constexpr const std::uint64_t* end() const noexcept { return begin() + size_; }
  constexpr std::uint64_t operator[](std::size_t axis) const noexcept { return numbers_[axis]; }
  constexpr std::uint64_t& operator[](std::size_t axis) noexcept { return numbers_[axis]; }

  friend constexpr bool operator==(const extents& one, const extents& other) noexcept {
    return std::equal(one.begin(), one.end(), other.begin(), other.end());
  }

 private:
  std::array<std::uint64_t, max_axes> numbers_{};
  std::size_t size_ = 0;
};

/// Such as `{4, unlimited}`.
std::string to_string(const extents& numbers);

/// Elements of a blob, as in an HDF5 hyperslab, and where they are in memory. Along each axis it
/// has `count` blocks of `block` elements, whose starts are `stride` apart.
struct slab {
  extents start;
  extents count;
  /// Left out, the blocks touch.
  extents stride{};
  /// Left out, a block is one element.
  extents block{};
  /// How many elements apart in memory two are that follow each other along that axis. Left out,
  /// they are packed with the last axis varying fastest.
  extents memory{};
};

}  // namespace odeon::io
