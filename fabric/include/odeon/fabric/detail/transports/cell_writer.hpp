#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>

#include "odeon/fabric/completion_queue.hpp"
#include "odeon/fabric/detail/base/processor.hpp"

namespace odeon::fabric::shm {

inline constexpr std::size_t cell_count = 256;

/// Announces one packet in a shared ring. The reader polls the first cache line, which holds a
/// small message whole.
struct alignas(2 * cache_line) cell {
  static constexpr std::size_t header_bytes = 16;
  static constexpr std::size_t first_line_bytes = cache_line - header_bytes;
  static constexpr std::size_t inline_bytes = 2 * cache_line - header_bytes;
  /// In `size`: the payload is in the bulk ring, and `data` starts with `packet::remaining`.
  static constexpr std::uint32_t in_bulk = 1U << 31;

  /// The cell's number in the stream, from 1. It is written last.
  std::atomic<std::uint32_t> stamp;
  /// Atomic so that it is read once: the peer could change it after it has been checked.
  std::atomic<std::uint32_t> size;
  tag label;
  std::array<std::byte, inline_bytes> data;
};
static_assert(sizeof(cell) == 2 * cache_line);

/// Lets a sender encode a short message straight into a ring: check for room, write, commit.
class cell_writer {
 public:
  /// False also while it is not known that the reader has made room.
  [[nodiscard]] bool has_free_cell() const noexcept { return written_ < limit_; }
  [[nodiscard]] cell& next_cell() const noexcept { return cells_[written_ % cell_count]; }

  void commit(cell& next, tag label, std::uint32_t size_field) noexcept {
    next.label = label;
    next.size.store(size_field, std::memory_order_relaxed);
    // Partner: the acquire in `ring_reader::has_packet`. It publishes the cell and its piece.
    next.stamp.store(static_cast<std::uint32_t>(++written_), std::memory_order_release);
  }

 protected:
  explicit cell_writer(cell* cells) noexcept : cells_{cells} {}

  cell* cells_;
  std::uint64_t written_ = 0;
  std::uint64_t limit_ = 0;
};

}  // namespace odeon::fabric::shm
