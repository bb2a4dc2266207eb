#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "base/copy.hpp"
#include "base/system.hpp"
#include "odeon/fabric/detail/transports/cell_writer.hpp"
#include "transports/transport.hpp"

namespace odeon::fabric::shm {

/// A bulk ring's size is a power of two between these. One that is larger than the cores' own
/// caches is twice as fast, because the writer need not take each line back from the reader.
inline constexpr std::size_t least_bulk_bytes = std::size_t{256} << 10;
inline constexpr std::size_t most_bulk_bytes = std::size_t{2} << 20;
/// The reader copies one piece out while the writer copies the next one in. A piece has room
/// for a header beside a round number of bytes.
inline constexpr std::size_t largest_piece = (std::size_t{32} << 10) + cache_line;

/// The writer takes the cache lines for the next such piece ahead of time. Each starts a page,
/// where the prefetcher of the reader's core stops, or that would take those lines back.
inline constexpr std::size_t longest_prepared_piece = std::size_t{2} << 10;
inline constexpr std::size_t page_size = std::size_t{4} << 10;

/// What one writer and one reader share. All zeros is its first state. Each trusts the other with
/// nothing: positions are kept in private, and whatever is read here is checked. The bulk ring
/// follows it in the same segment.
struct alignas(4096) ring {
  /// Set by an end before it sleeps, and cleared by whoever then rings its doorbell.
  alignas(2 * cache_line) std::atomic<std::uint32_t> reader_asleep;
  /// A hint from the reader: its `poll_backoff` is on.
  std::atomic<std::uint32_t> reader_backs_off;
  alignas(2 * cache_line) std::atomic<std::uint32_t> writer_asleep;
  /// How far the reader has come. It says so only now and then.
  alignas(2 * cache_line) std::atomic<std::uint64_t> cells_read;
  std::atomic<std::uint64_t> bulk_read;

  std::array<cell, cell_count> cells;
};
static_assert(std::atomic<std::uint64_t>::is_always_lock_free);

/// A segment holds two rings. The first has the messages, and the flags of both. The second has the
/// one-sided packets, so that a message need not wait behind a long put.
constexpr std::size_t segment_size(std::size_t bulk_bytes) noexcept {
  return 2 * (sizeof(ring) + bulk_bytes);
}
inline ring& one_sided_ring(ring& first, std::size_t bulk_bytes) noexcept {
  return *reinterpret_cast<ring*>(reinterpret_cast<std::byte*>(&first + 1) + bulk_bytes);
}

/// The bytes after a `ring`, addressed by their position in an endless stream.
class bulk_ring {
 public:
  static constexpr bool is_valid_size(std::uint64_t size) noexcept {
    return size >= least_bulk_bytes && size <= most_bulk_bytes && std::has_single_bit(size);
  }

  bulk_ring(ring& shared, std::size_t size) noexcept
      : start_{reinterpret_cast<std::byte*>(&shared + 1)}, size_{size} {}

  [[nodiscard]] std::size_t size() const noexcept { return size_; }
  [[nodiscard]] std::byte* at(std::uint64_t position) const noexcept {
    return start_ + (position & (size_ - 1));
  }

  /// Where a piece starts, if the one before it ended at `position`. Pieces start on a cache line,
  /// and never wrap.
  [[nodiscard]] std::uint64_t place(std::uint64_t position, std::size_t size) const noexcept {
    const std::uint64_t unit = size <= longest_prepared_piece ? page_size : cache_line;
    const std::uint64_t aligned = (position + unit - 1) & -unit;
    const std::size_t to_end = size_ - (aligned & (size_ - 1));
    return size <= to_end ? aligned : aligned + to_end;
  }

 private:
  std::byte* start_;
  std::size_t size_;
};

/// Whether the caller must ring the doorbell of the end that `asleep` belongs to.
inline bool claim_doorbell(std::atomic<std::uint32_t>& asleep) noexcept {
  // Partner: the fence in the transport's `arm`. Either we see the flag, or the sleeper's last
  // look sees what we have just stored.
  store_load_fence();
  return asleep.load(std::memory_order_relaxed) != 0 && asleep.exchange(0) != 0;
}

class ring_writer : public cell_writer {
 public:
  enum class outcome : std::uint8_t { written, full, corrupt };

  ring_writer(ring& shared, std::size_t bulk_bytes) noexcept
      : cell_writer{shared.cells.data()}, ring_{&shared}, bulk_{shared, bulk_bytes} {}

  /// The payload, which goes on in `more`, is at most `largest_piece`.
  [[nodiscard]] outcome write(const packet& piece, bytes more = {}) noexcept {
    const std::size_t size = piece.payload.size() + more.size();
    const bool is_inline = more.empty() && size <= cell::inline_bytes && size == piece.remaining;
    const std::uint64_t bulk_end =
        is_inline ? bulk_written_ : bulk_.place(bulk_written_, size) + size;
    if (!has_room(bulk_end)) [[unlikely]] {
      limit_ = 0;
      if (!refresh()) return outcome::corrupt;
      if (!has_room(bulk_end)) return outcome::full;
    }

    cell& next = next_cell();
    auto size_field = static_cast<std::uint32_t>(size);
    if (is_inline) {
      fill(next, piece.payload);
    } else {
      copy_bytes(more, copy_bytes(piece.payload, bulk_.at(bulk_end - size)));
      std::memcpy(next.data.data(), &piece.remaining, sizeof piece.remaining);
      size_field |= cell::in_bulk;
      bulk_written_ = bulk_end;
    }
    commit(next, piece.label, size_field);
    // The last cell is left to this function, so that only it changes what `may_refuse` says.
    limit_ = cells_read_ + cell_count - 1;
    return outcome::written;
  }

  /// Takes the lines for a next piece of that size, if they are free.
  void prepare(std::size_t size) const noexcept {
    const std::uint64_t start = bulk_.place(bulk_written_, size);
    if (start + size - bulk_read_ > bulk_.size()) return;
    for (std::size_t at = 0; at < size; at += cache_line)
      odeon::detail::prefetch_for_writing(bulk_.at(start + at));
  }

  /// False promises that the next `write` finds room. A piece may skip as much as it holds.
  [[nodiscard]] bool may_refuse() const noexcept {
    return !has_room(bulk_written_ + cache_line + 2 * largest_piece);
  }

 private:
  /// The reader takes the first line back whenever it polls. So that line is written last and in
  /// one burst, which a `memcpy` of the whole payload, with its own order of stores, would not do.
  static void fill(cell& next, bytes payload) noexcept {
    constexpr std::size_t first = cell::first_line_bytes;
    if (payload.size() <= first) {
      copy_short(payload, next.data.data());
      return;
    }
    std::memcpy(&next.data[first], &payload[first], payload.size() - first);
    std::atomic_signal_fence(std::memory_order_release);
    std::memcpy(next.data.data(), payload.data(), first);
  }

  [[nodiscard]] bool has_room(std::uint64_t bulk_end) const noexcept {
    return written_ - cells_read_ < cell_count && bulk_end - bulk_read_ <= bulk_.size();
  }

  /// False, if the reader claims to have read what was never written.
  bool refresh() noexcept {
    // Partners: the releases in `ring_reader::report`. We overwrite only what it has copied out.
    cells_read_ = ring_->cells_read.load(std::memory_order_acquire);
    bulk_read_ = ring_->bulk_read.load(std::memory_order_acquire);
    return written_ - cells_read_ <= cell_count && bulk_written_ - bulk_read_ <= bulk_.size();
  }

  ring* ring_;
  bulk_ring bulk_;
  std::uint64_t bulk_written_ = 0;
  std::uint64_t cells_read_ = 0;
  std::uint64_t bulk_read_ = 0;
};

class ring_reader {
 public:
  ring_reader(ring& shared, std::size_t bulk_bytes) noexcept
      : ring_{&shared}, bulk_{shared, bulk_bytes} {}

  [[nodiscard]] bool has_packet() const noexcept {
    // Partner: the release in `ring_writer::write`.
    return ring_->cells[cells_read_ % cell_count].stamp.load(std::memory_order_acquire) ==
           static_cast<std::uint32_t>(cells_read_ + 1);
  }

  /// Only after `has_packet`. The payload stays in the ring, and is valid until `report`. False,
  /// if the cell makes no sense.
  [[nodiscard]] bool read(packet& piece) noexcept {
    const cell& next = ring_->cells[cells_read_++ % cell_count];
    // Ordered by the stamp.
    const std::uint32_t size_field = next.size.load(std::memory_order_relaxed);
    piece.label = next.label;
    if (size_field <= cell::inline_bytes) {
      piece.remaining = size_field;
      piece.payload = {next.data.data(), size_field};
      return true;
    }
    const std::size_t size = size_field ^ cell::in_bulk;
    if (size > largest_piece || (size_field & cell::in_bulk) == 0) return false;
    std::memcpy(&piece.remaining, next.data.data(), sizeof piece.remaining);
    const std::uint64_t start = bulk_.place(bulk_read_, size);
    piece.payload = {bulk_.at(start), size};
    // Otherwise the rest would be asked for only once a header in the first line has been read.
    for (std::size_t at = 0; at < std::min(size, longest_prepared_piece); at += cache_line)
      __builtin_prefetch(&piece.payload[at]);
    bulk_read_ = start + size;
    return true;
  }

  /// Only after `has_packet`. Copies the packet out if it is a whole message in its cell, with that
  /// tag. Otherwise it does nothing.
  [[nodiscard]] bool try_read_short(tag label, detail::short_message& into) noexcept {
    static_assert(sizeof into.data == cell::inline_bytes);
    const cell& next = ring_->cells[cells_read_ % cell_count];
    // Ordered by the stamp.
    const std::uint32_t size = next.size.load(std::memory_order_relaxed);
    if (size > cell::inline_bytes || next.label != label) return false;
    constexpr std::size_t first = cell::first_line_bytes;
    std::memcpy(into.data.data(), next.data.data(), first);
    if (size > first) std::memcpy(&into.data[first], &next.data[first], cell::inline_bytes - first);
    into.size = size;
    ++cells_read_;
    return true;
  }

  /// Only after `has_packet`. Leaves the packet unread unless `take(packet)` returns true.
  [[nodiscard]] bool read_if(const auto& take) noexcept {
    const std::uint64_t bulk_before = bulk_read_;
    if (packet piece; read(piece) && take(piece)) return true;
    --cells_read_;
    bulk_read_ = bulk_before;
    return false;
  }

  /// Frees what was read, in steps that cost little and are yet smaller than what a stuck writer
  /// has in the ring. Returns whether it did.
  [[nodiscard]] bool report() noexcept {
    if (cells_read_ - cells_reported_ < cell_count / 4 &&
        bulk_read_ - bulk_reported_ < least_bulk_bytes / 2)
      return false;
    cells_reported_ = cells_read_;
    bulk_reported_ = bulk_read_;
    // Partners: the acquires in `ring_writer::refresh`.
    ring_->cells_read.store(cells_read_, std::memory_order_release);
    ring_->bulk_read.store(bulk_read_, std::memory_order_release);
    return true;
  }

 private:
  ring* ring_;
  bulk_ring bulk_;
  std::uint64_t cells_read_ = 0;
  std::uint64_t bulk_read_ = 0;
  std::uint64_t cells_reported_ = 0;
  std::uint64_t bulk_reported_ = 0;
};

}  // namespace odeon::fabric::shm
