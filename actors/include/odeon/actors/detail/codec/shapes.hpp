#pragma once

// Sorts types by how they travel.

#include <array>
#include <chrono>
#include <complex>
#include <concepts>
#include <optional>
#include <ranges>
#include <span>
#include <string>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "odeon/actors/borrow.hpp"

/// Draws the global namespace into the lookup of `odeon_message_name`, so that `ODEON_MESSAGE`
/// works there as well as in the type's own namespace.
struct odeon_global_namespace;

namespace odeon::detail {

template <class T, class = odeon_global_namespace>
struct declaration {};

/// Named by `ODEON_MESSAGE`.
template <class T>
concept declared = requires { odeon_message_name(declaration<T>{}); };

template <class T, template <class...> class Template>
inline constexpr bool instance_of = false;
template <template <class...> class Template, class... Args>
inline constexpr bool instance_of<Template<Args...>, Template> = true;

template <class T>
inline constexpr bool is_span = false;
template <class T, std::size_t Extent>
inline constexpr bool is_span<std::span<T, Extent>> = true;

template <class T>
inline constexpr bool is_std_array = false;
template <class T, std::size_t Size>
inline constexpr bool is_std_array<std::array<T, Size>> = true;

/// Every bit pattern is a value, and the bits are all there is.
template <class T>
concept number_like = (std::is_arithmetic_v<T> && !std::same_as<T, bool>) || std::is_enum_v<T> ||
                      instance_of<T, std::complex> || instance_of<T, std::chrono::duration> ||
                      instance_of<T, std::chrono::time_point>;

template <class T>
concept fixed_array = std::is_bounded_array_v<T> || is_std_array<T>;

template <class T>
concept tuple_like = instance_of<T, std::pair> || instance_of<T, std::tuple>;

template <class T>
concept view = is_span<T> || instance_of<T, std::basic_string_view>;

template <class T>
concept container = std::ranges::forward_range<T> && requires(T& elements) {
  typename T::value_type;
  elements.clear();
};

template <class T>
struct arrives_as {
  using type = T;
};
template <class T, std::size_t Extent>
struct arrives_as<std::span<T, Extent>> {
  using type = std::vector<std::remove_const_t<T>>;
};
template <class T>
struct arrives_as<borrowed<T>> {
  using type = std::vector<T>;
};
template <class Char, class Traits>
struct arrives_as<std::basic_string_view<Char, Traits>> {
  using type = std::basic_string<Char, Traits>;
};
template <class T, std::size_t Size>
struct arrives_as<T[Size]> {
  using type = std::conditional_t<std::same_as<T, char>, std::string, std::array<T, Size>>;
};
template <class Key, class Value>
struct arrives_as<std::pair<const Key, Value>> {
  using type = std::pair<Key, Value>;
};

/// The type that owns what a `T` sends: a view travels by content.
template <class T>
using owned_t = typename arrives_as<std::remove_cvref_t<T>>::type;

}  // namespace odeon::detail
