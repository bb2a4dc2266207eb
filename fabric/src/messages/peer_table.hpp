#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <mutex>
#include <optional>
#include <vector>

#include "base/fifo.hpp"
#include "transports/transport.hpp"

namespace odeon::fabric {

class outbox;

/// All that a peer costs until it is spoken to.
struct peer_record {
  endpoint_id id = 0;
  /// Null while the number is free.
  transport* via = nullptr;
  /// Set by the sender, which owns it.
  std::atomic<outbox*> out{nullptr};
  route way = 0;
  /// Only a guarded endpoint asks.
  std::atomic<bool> is_trusted{false};
};

/// Numbers the endpoints that we know. Records never move, and any thread may call it.
class peer_table {
 public:
  /// Whether the number has a record, which is blank if it is free.
  [[nodiscard]] bool has_record(peer_id peer) const noexcept {
    // Partner: the release in `add`, which publishes the record and its chunk.
    return peer < size_.load(std::memory_order_acquire);
  }

  [[nodiscard]] bool contains(peer_id peer) noexcept {
    return has_record(peer) && (*this)[peer].via != nullptr;
  }

  /// Only for a number that has a record. Takes no lock.
  [[nodiscard]] peer_record& operator[](peer_id peer) noexcept {
    const place at = place_of(peer);
    return chunks_[at.chunk][at.index];
  }

  /// The endpoint's number, which is new only if it had none. Nothing, if it had none and `via`
  /// cannot reach it.
  std::optional<peer_id> add(endpoint_id id, transport& via, bytes contact);
  [[nodiscard]] std::optional<peer_id> find(endpoint_id id);

  /// Blanks the record. The number is given out again only after `recycle`.
  void remove(peer_id peer);
  void recycle(peer_id peer);

 private:
  /// Each chunk is twice as large as the one before.
  static constexpr unsigned first_chunk_bits = 3;
  static constexpr std::size_t chunk_count = 33 - first_chunk_bits;

  struct place {
    std::size_t chunk;
    std::size_t index;
  };

  static place place_of(peer_id peer) noexcept {
    const std::uint64_t shifted = std::uint64_t{peer} + (1U << first_chunk_bits);
    const auto top_bit = static_cast<unsigned>(63 - std::countl_zero(shifted));
    return {top_bit - first_chunk_bits, shifted ^ (std::uint64_t{1} << top_bit)};
  }

  peer_id& index_slot(endpoint_id id) noexcept;
  void grow_index(peer_id count);

  std::atomic<peer_id> size_{0};
  std::array<std::vector<peer_record>, chunk_count> chunks_;
  std::mutex adding_;
  /// Open addressing by id, at most half full. `any_peer` marks a free slot.
  std::vector<peer_id> index_;
  fifo<peer_id> free_;
};

}  // namespace odeon::fabric
