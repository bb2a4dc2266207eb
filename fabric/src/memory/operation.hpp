#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "memory/wire.hpp"
#include "odeon/fabric/completion_queue.hpp"
#include "odeon/fabric/memory.hpp"

namespace odeon::fabric {

/// A put, get or update, as it was asked for.
struct operation {
  /// For `failure`.
  [[nodiscard]] std::string_view name() const noexcept {
    if (kind == event::put) return "put to";
    return kind == event::got ? "get from" : "update at";
  }

  /// Carries it out on a region that this process has mapped.
  [[nodiscard]] access_status perform(std::span<std::byte> memory) const noexcept;

  /// How many bytes one message may move, if a packet holds `max_payload`.
  [[nodiscard]] std::size_t piece_size(std::size_t max_payload) const noexcept {
    return max_payload - sizeof(memory_header) - shape.axis_count * sizeof(wire_axis);
  }

  /// The message that asks for `count` bytes from `position` on.
  [[nodiscard]] buffer request(buffer_pool& pool, std::uint64_t position, std::size_t count) const;
  /// What that starts with, for a put or a get.
  [[nodiscard]] memory_header header_of(std::uint64_t position, std::size_t count) const noexcept;

  /// Stores what the answer to that message brought. False, if it does not fit.
  [[nodiscard]] bool accept(const memory_header& answer, bytes rest, std::uint64_t position,
                            std::size_t count) const noexcept;

  /// The event that ends it.
  event kind = event::put;
  peer_id peer = any_peer;
  memory_key key;
  std::uint64_t offset = 0;
  completion_queue* queue = nullptr;
  void* context = nullptr;
  bool owes_sent = false;

  /// Of a put, which only reads it, or a get.
  std::byte* local = nullptr;
  pattern shape{};
  std::uint64_t size = 0;

  /// Of an update.
  atomic_step step{};
  std::uint64_t* before = nullptr;
};

}  // namespace odeon::fabric
