#pragma once

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace odeon::io::detail {

/// The numbers cross the wire.
enum class element : std::uint8_t { i8, u8, i16, u16, i32, u32, i64, u64, f32, f64 };

template <class T>
concept number =
    (std::integral<T> || std::floating_point<T>) && !std::same_as<T, bool> && sizeof(T) <= 8;

template <number T>
inline constexpr element element_of =
    std::floating_point<T>
        ? (sizeof(T) == 4 ? element::f32 : element::f64)
        : static_cast<element>(2 * std::countr_zero(sizeof(T)) + int{std::is_unsigned_v<T>});

constexpr std::size_t size_of(element type) noexcept {
  if (type >= element::f32) return type == element::f32 ? 4 : 8;
  return std::size_t{1} << static_cast<int>(type) / 2;
}

}  // namespace odeon::io::detail
