#pragma once

#include <cstddef>

#include "odeon/actors/detail/codec/codec.hpp"
#include "odeon/actors/detail/codec/saving_inspector.hpp"

namespace odeon::detail {

template <class T>
std::size_t estimate_memory(const T& value);

/// Adds up the fields that a type's `inspect` function names.
struct memory_inspector : saving_inspector {
  template <class... Fields>
  caf::error operator()(const Fields&... fields) {
    bytes += (estimate_memory(fields) + ... + 0);
    return caf::none;
  }

  std::size_t bytes = 0;
};

/// About how many bytes a value holds. A container's first element stands for all.
template <class T>
std::size_t estimate_memory([[maybe_unused]] const T& value) {
  if constexpr (container<T> && std::ranges::sized_range<const T>) {
    const std::size_t count = std::ranges::size(value);
    return sizeof(T) + (count == 0 ? 0 : count * estimate_memory(*std::ranges::begin(value)));
  } else if constexpr (tuple_like<T>) {
    return std::apply([](const auto&... each) { return (estimate_memory(each) + ... + 0U); },
                      value);
  } else if constexpr (requires(memory_inspector& visitor, T& visited) {
                         requires declared<T>;
                         inspect(visitor, visited);
                       }) {
    memory_inspector visitor;
    static_cast<void>(inspect(visitor, const_cast<T&>(value)));
    return visitor.bytes;
  } else {
    return sizeof(T);
  }
}

}  // namespace odeon::detail
