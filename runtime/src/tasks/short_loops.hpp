#pragma once

#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <typeinfo>

#include "odeon/fabric/detail/base/split_mix.hpp"

namespace odeon::detail {

/// Remembers some loops that were too short to share, by their type and about their size. It is
/// only a hint. Any thread may call it.
class short_loop_table {
 public:
  [[nodiscard]] bool has(const std::type_info& type, std::int64_t size) const noexcept {
    const std::uint64_t key = key_of(type, size);
    return keys_[key % keys_.size()].load(std::memory_order_relaxed) == key;
  }

  void note(const std::type_info& type, std::int64_t size, bool is_short) noexcept {
    const std::uint64_t key = key_of(type, size);
    if (has(type, size) != is_short)
      keys_[key % keys_.size()].store(is_short ? key : 0, std::memory_order_relaxed);
  }

 private:
  static std::uint64_t key_of(const std::type_info& type, std::int64_t size) noexcept {
    std::uint64_t state =
        reinterpret_cast<std::uintptr_t>(&type) << 8 |
        static_cast<std::uint64_t>(std::bit_width(static_cast<std::uint64_t>(size)));
    return split_mix(state);
  }

  std::array<std::atomic<std::uint64_t>, 64> keys_{};
};

}  // namespace odeon::detail
