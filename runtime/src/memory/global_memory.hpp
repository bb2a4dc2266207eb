#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>
#include <span>
#include <unordered_map>

#include "memory/segment_heap.hpp"
#include "odeon/actors/detail/rank/actor_rank.hpp"

namespace odeon::detail {

/// One rank's global memory. Any thread may use it.
class global_memory {
 public:
  global_memory(actor_rank& owner, std::size_t limit,
                std::function<void(std::span<std::byte>)> localise)
      : host{owner}, heap{owner.net().endpoint(), limit, std::move(localise)} {}

  actor_rank& host;
  segment_heap heap;
  /// What the operations under way hold, which `hard_limit` bounds.
  std::atomic<std::size_t> bytes_under_way{0};

  /// The program's registered buffers, by their keys' ids.
  std::mutex buffers_lock;
  std::unordered_map<std::uint64_t, std::span<std::byte>> buffers;
};

}  // namespace odeon::detail
