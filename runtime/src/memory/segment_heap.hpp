#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "odeon/fabric/endpoint.hpp"
#include "odeon/runtime/global_ptr.hpp"

namespace odeon::detail {

/// Hands out a rank's registered segments, best fit first, and adds one when none has room. Its
/// records are kept apart, where no stray put can reach them. Any thread may call it.
class segment_heap {
 public:
  /// `localise` is called with each segment before it is touched.
  segment_heap(fabric::endpoint& endpoint, std::size_t limit,
               std::function<void(std::span<std::byte>)> localise)
      : endpoint_{endpoint}, limit_{limit}, localise_{std::move(localise)} {}

  /// Zeroed, and with no rank filled in. Throws `errc::out_of_memory`.
  global_address allocate(std::size_t size, std::size_t alignment);
  /// False, if it is not the start of a live allocation.
  [[nodiscard]] bool deallocate(const global_address& allocation);

  /// Empty, if the key is not a segment's.
  [[nodiscard]] std::span<std::byte> find(const fabric::memory_key& key) const;

 private:
  struct segment {
    fabric::region region;
    /// Bytes past here were never handed out, and so are still zero.
    std::size_t used = 0;
  };
  /// A segment's number and an offset in it.
  using position = std::pair<std::size_t, std::size_t>;

  void grow(std::size_t least);
  void add_gap(position start, std::size_t size);
  void remove_gap(position start);
  [[nodiscard]] std::size_t number_of(const fabric::memory_key& key) const noexcept;

  fabric::endpoint& endpoint_;
  std::size_t limit_;
  std::function<void(std::span<std::byte>)> localise_;

  mutable std::mutex lock_;
  std::vector<segment> segments_;
  std::size_t total_ = 0;
  std::map<position, std::size_t> live_;
  std::map<position, std::size_t> gaps_;
  std::set<std::pair<std::size_t, position>> gaps_by_size_;
};

}  // namespace odeon::detail
