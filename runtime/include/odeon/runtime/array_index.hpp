#pragma once

#include <concepts>
#include <cstdint>
#include <functional>

#include "odeon/actors/message.hpp"

namespace odeon {

/// An element's place in an actor array, from 0: `3`, `{3, 1}` or `{3, 1, 4}`.
struct array_index {
  array_index() noexcept = default;
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  array_index(X first, Y second = 0, Z third = 0) noexcept
      : x{static_cast<std::int64_t>(first)},
        y{static_cast<std::int64_t>(second)},
        z{static_cast<std::int64_t>(third)} {}

  bool operator==(const array_index&) const noexcept = default;

  std::int64_t x = 0;
  std::int64_t y = 0;
  std::int64_t z = 0;
};

ODEON_DETAIL_NAME_MESSAGE(array_index, "odeon.array_index")

/// How many elements an array has along each axis, written as an index is.
struct array_shape {
  template <std::integral X, std::integral Y = int, std::integral Z = int>
  array_shape(X first, Y second = 1, Z third = 1) noexcept
      : x{static_cast<std::int64_t>(first)},
        y{static_cast<std::int64_t>(second)},
        z{static_cast<std::int64_t>(third)} {}

  bool operator==(const array_shape&) const noexcept = default;

  [[nodiscard]] std::int64_t size() const noexcept { return x * y * z; }
  [[nodiscard]] bool contains(const array_index& at) const noexcept {
    return at.x >= 0 && at.x < x && at.y >= 0 && at.y < y && at.z >= 0 && at.z < z;
  }
  /// Elements are numbered from 0, with the last axis changing fastest.
  [[nodiscard]] std::int64_t number_of(const array_index& at) const noexcept {
    return (at.x * y + at.y) * z + at.z;
  }
  [[nodiscard]] array_index index_of(std::int64_t number) const noexcept {
    return {number / z / y, number / z % y, number % z};
  }

  std::int64_t x;
  std::int64_t y;
  std::int64_t z;
};

/// Gives the rank that an element starts on. It must give the same on every rank and at every call,
/// from any thread, and must not call an array.
using placement_rule =
    std::function<int(const array_index& at, const array_shape& shape, int ranks)>;

/// Runs of numbers, as equal as can be.
int by_block(const array_index& at, const array_shape& shape, int ranks) noexcept;
/// One number to each rank in turn.
int by_cycle(const array_index& at, const array_shape& shape, int ranks) noexcept;
/// Scattered.
int by_hash(const array_index& at, const array_shape& shape, int ranks) noexcept;

}  // namespace odeon
