#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "odeon/qos/detail/engine/short_writer.hpp"

namespace odeon::detail {

inline constexpr std::size_t most_shared_numbers = 3;
/// Below the least `max_message`.
inline constexpr std::size_t largest_run_entry = 440;

/// A *run* is one record that holds several entries of one size, such as calls to one function or
/// their replies. Its body starts with what they share.
///
/// Calls that are answered share one token. They are answered in their order, so that token stands
/// for each of them in turn.
template <bool HasToken, std::size_t Count>
struct run_head {
  static_assert(Count <= most_shared_numbers);
  static constexpr std::size_t largest_size =
      (HasToken ? sizeof(std::uint64_t) : 0) + Count * short_writer::largest_size;

  [[gnu::always_inline]] void write(auto& out) const {
    if constexpr (HasToken) out.write(&token, sizeof token);
    for (const std::uint64_t each : numbers) out.write_size(each);
  }

  std::uint32_t kind;
  std::uint64_t token;
  std::array<std::uint64_t, Count> numbers;
};

/// An entry with no values takes one byte, so that it can be counted.
constexpr std::size_t entry_size_for(std::size_t value_bytes) noexcept {
  return value_bytes != 0 ? value_bytes : 1;
}

}  // namespace odeon::detail
