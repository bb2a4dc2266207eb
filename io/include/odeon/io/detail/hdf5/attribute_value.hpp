#pragma once

#include <cstring>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include "odeon/io/detail/select/element.hpp"

namespace odeon::io::detail {

/// An attribute's value, or without its bytes the kind of value that is wanted.
struct attribute_value {
  /// None for a text.
  std::optional<element> type;
  bool is_list = false;
  std::string bytes{};
};

template <class Inspector>
auto inspect(Inspector& visit, attribute_value& value) {
  return visit(value.type, value.is_list, value.bytes);
}

template <class T>
attribute_value to_attribute(const T& value) {
  if constexpr (std::is_convertible_v<const T&, std::string_view>) {
    return {std::nullopt, false, std::string{std::string_view{value}}};
  } else if constexpr (std::ranges::contiguous_range<T>) {
    using each = std::ranges::range_value_t<T>;
    const auto* first = reinterpret_cast<const char*>(std::ranges::data(value));
    return {element_of<each>, true, {first, first + std::ranges::size(value) * sizeof(each)}};
  } else {
    static_assert(number<T>, "an attribute is a number, a text or a contiguous range of numbers");
    return {element_of<T>, false, {reinterpret_cast<const char*>(&value), sizeof value}};
  }
}

template <class T>
T from_attribute(const attribute_value& value) {
  if constexpr (std::same_as<T, std::string>) {
    return value.bytes;
  } else if constexpr (number<T>) {
    return from_attribute<std::vector<T>>(value).at(0);
  } else {
    using each = typename T::value_type;
    T list(value.bytes.size() / sizeof(each));
    if (!list.empty()) std::memcpy(list.data(), value.bytes.data(), list.size() * sizeof(each));
    return list;
  }
}

}  // namespace odeon::io::detail
