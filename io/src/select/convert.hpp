#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "select/layout.hpp"

namespace odeon::io::detail {

/// Such as "float64".
std::string_view name_of(element type) noexcept;

/// One side of a copy: where its first run is, and how many elements apart the runs start.
template <class Byte>
struct runs_at {
  Byte* first;
  encoding format;
  std::uint64_t stride;
};

/// Copies `count` runs of `length` elements. As in HDF5, an integer takes the nearest value that it
/// can hold, and drops a fraction. NaN becomes 0.
void copy_runs(const runs_at<const std::byte>& from, const runs_at<std::byte>& to,
               std::uint64_t length, std::uint64_t count) noexcept;

/// `bytes` is a whole number of `value`s.
void fill_with(std::span<std::byte> bytes, std::string_view value) noexcept;

}  // namespace odeon::io::detail
