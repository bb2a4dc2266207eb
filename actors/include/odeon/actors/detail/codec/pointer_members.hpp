#pragma once

// Finds the pointers in a struct that travels as its bytes, by trying to initialise it.

#include <cstddef>
#include <type_traits>
#include <utility>

#include "odeon/actors/detail/codec/shapes.hpp"

namespace odeon::detail {

/// Whether a `T` is or holds an address. It sees the first 32 values of an aggregate, and nothing
/// inside any other class.
template <class T>
constexpr bool holds_pointer();

template <std::size_t>
struct any_member {
  template <class T>
  operator T() const;
};

template <std::size_t>
struct any_member_but_a_pointer {
  template <class T>
  operator T() const;
  template <class T>
    requires(holds_pointer<T>())
  operator T() const = delete;
};

template <class T, template <std::size_t> class Member, std::size_t... Index>
constexpr bool is_made_of(std::index_sequence<Index...>) {
  return requires { T{Member<Index>{}...}; };
}

template <class T, std::size_t Count = 1>
constexpr bool has_pointer_member() {
  constexpr std::make_index_sequence<Count> members;
  if constexpr (Count > 32 || !is_made_of<T, any_member>(members)) {
    return false;
  } else if constexpr (!is_made_of<T, any_member_but_a_pointer>(members)) {
    return true;
  } else {
    return has_pointer_member<T, Count + 1>();
  }
}

template <class T>
constexpr bool holds_pointer() {
  if constexpr (std::is_class_v<T> && std::is_aggregate_v<T>) {
    return has_pointer_member<T>();
  } else {
    return std::is_pointer_v<T> || view<T>;
  }
}

}  // namespace odeon::detail
