#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "odeon/fabric/buffer.hpp"
#include "odeon/fabric/detail/base/numbered_queue.hpp"

namespace odeon::fabric::mesh {

/// The bytes of a stream that its receiver has not confirmed, as copies or as loans, and how many
/// of them the present connection has taken. Positions count bytes from the start of the stream.
class stream_log {
 public:
  [[nodiscard]] std::uint64_t confirmed() const noexcept { return confirmed_; }
  [[nodiscard]] std::uint64_t end() const noexcept { return end_; }
  [[nodiscard]] std::uint64_t unsent() const noexcept { return end_ - sent_; }
  /// The bytes that it holds in buffers of its own.
  [[nodiscard]] std::size_t copied() const noexcept { return copied_; }
  /// How many loans it has done with. They end in the order in which they were made.
  [[nodiscard]] std::uint64_t returned() const noexcept { return returned_; }
  [[nodiscard]] bool has_loans() const noexcept { return returned_ != loans_; }

  /// Gets what it takes to copy `size` bytes and then to borrow once, since nothing may fail once
  /// a part of a frame has left. Throws `std::bad_alloc`.
  void make_room(buffer_pool& pool, std::size_t size);
  void copy(bytes part) noexcept;
  void borrow(bytes part) noexcept;

  /// Fills the start of `parts` with up to `most` unsent bytes, and returns that start.
  [[nodiscard]] std::span<bytes> next_unsent(std::span<bytes> parts,
                                             std::size_t most) const noexcept;
  void mark_sent(std::size_t size) noexcept { sent_ += size; }

  /// Frees what lies before the peer's `received`. False, if that much was never sent.
  [[nodiscard]] bool confirm(std::uint64_t received) noexcept;
  /// Goes back to `received` for a new connection. False, if the log does not have that position.
  [[nodiscard]] bool rewind(std::uint64_t received) noexcept;

  /// Frees its memory, and forgets its loans without counting them as returned.
  void clear() noexcept;

 private:
  struct piece {
    [[nodiscard]] bytes view() const noexcept { return lent.empty() ? owned.view() : lent; }

    std::uint64_t start = 0;
    buffer owned;
    bytes lent;
  };

  odeon::detail::numbered_queue<piece> pieces_;
  std::uint64_t confirmed_ = 0;
  std::uint64_t sent_ = 0;
  std::uint64_t end_ = 0;
  std::size_t copied_ = 0;
  std::uint64_t loans_ = 0;
  std::uint64_t returned_ = 0;
};

}  // namespace odeon::fabric::mesh
