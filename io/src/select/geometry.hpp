#pragma once

#include <array>
#include <cstdint>
#include <functional>

#include "select/request_list.hpp"

namespace odeon::io::detail {

/// `count` runs of `length` elements. They start `stride` apart in the dataset's numbering, and
/// `step` apart in their request's memory.
struct stripe {
  [[nodiscard]] std::uint64_t end() const noexcept {
    return offset + (count - 1) * stride + length;
  }

  std::uint64_t offset;
  std::uint64_t memory;
  std::uint64_t length;
  std::uint64_t count = 1;
  std::uint64_t stride = 0;
  std::uint64_t step = 0;
};

using stripe_visitor = std::function<void(const stripe&)>;

/// Visits the parts of a stripe that lie within those elements.
void clip(const stripe& whole, const interval& within, const stripe_visitor& visit);

/// Numbers the elements of a dataset with some shape, and cuts them into windows. A window holds
/// whole chunks, unless it is smaller than one that ranks reach by address.
class geometry {
 public:
  /// Throws `errc::too_large` past `most_elements`. The last two are in bytes.
  geometry(const layout& facts, const dims& shape, std::uint64_t window, std::uint64_t alignment);

  [[nodiscard]] std::uint64_t chunk_size() const noexcept { return chunk_size_; }
  [[nodiscard]] std::uint64_t window_size() const noexcept { return window_size_; }
  [[nodiscard]] std::uint64_t window_of(std::uint64_t element) const noexcept {
    return (element + skew_) / window_size_;
  }
  [[nodiscard]] interval window(std::uint64_t number) const noexcept {
    return {std::max(number * window_size_, skew_) - skew_, (number + 1) * window_size_ - skew_};
  }
  [[nodiscard]] interval all() const noexcept { return {0, size_}; }
  /// The smallest run of whole chunks that holds those elements.
  [[nodiscard]] interval chunks_around(const interval& some) const noexcept {
    return {some.begin / chunk_size_ * chunk_size_, divide_up(some.end, chunk_size_) * chunk_size_};
  }

  /// Visits a selection's elements within an interval, in rising order. No stripe crosses a chunk.
  void walk(axes_view selected, const interval& within, const stripe_visitor& visit) const;

 private:
  class walker;

  struct scale {
    std::uint64_t chunk;
    /// From a position's elements to the next one's, within a chunk.
    std::uint64_t pitch;
    /// From a chunk's elements to the next one's.
    std::uint64_t leap;
  };

  std::array<scale, extents::max_axes> scales_{};
  std::uint64_t chunk_size_ = 1;
  std::uint64_t size_;
  std::uint64_t window_size_;
  /// Shortens the first window, so that the others are aligned in the file.
  std::uint64_t skew_ = 0;
};

}  // namespace odeon::io::detail
