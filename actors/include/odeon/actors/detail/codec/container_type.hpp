#pragma once

// The containers that an attachment can be sent from and received into.

#include <cstddef>
#include <cstdint>
#include <span>
#include <typeinfo>
#include <utility>
#include <vector>

#include "odeon/qos/detail/engine/attachment.hpp"

namespace odeon::detail {

/// As `resize`, for trivially copyable elements that are all about to be overwritten.
template <class Container>
void resize_for_overwrite(Container& elements, std::size_t count) {
  elements.resize(count);
}

#if defined(__GLIBCXX__) && !defined(_GLIBCXX_DEBUG) && !defined(_GLIBCXX_SANITIZE_VECTOR)
/// No public call of a vector spares the filling with zeros, which costs as much as a copy.
template <class T>
void resize_for_overwrite(std::vector<T>& elements, std::size_t count) {
  struct unfilled : std::vector<T> {
    unfilled(std::vector<T>&& storage, std::size_t size) : std::vector<T>{std::move(storage)} {
      this->_M_impl._M_finish = this->_M_impl._M_start + size;
    }
  };
  elements.clear();
  elements.reserve(count);
  unfilled{std::move(elements), count}.swap(elements);
}
#endif

/// What code that does not know a container's type does with one on the heap.
struct container_type {
  const std::type_info& identity;
  /// Makes one that has at least that many bytes of elements, and says where they are.
  void* (*make)(std::size_t bytes, std::byte*& elements);
  fabric::bytes (*view)(const void* container) noexcept;
  /// Makes one by moving from that one.
  void* (*take)(void* other);
  void (*destroy)(void* container) noexcept;
};

/// Adds a type to the process's table, which is filled before `main` and only read after.
bool register_container(const container_type& type) noexcept;

template <class T>
struct container_of {
  using element = typename T::value_type;

  static constexpr container_type type{
      typeid(T),
      [](std::size_t bytes, std::byte*& elements) -> void* {
        T made;
        resize_for_overwrite(made, (bytes + sizeof(element) - 1) / sizeof(element));
        T* const kept = new T(std::move(made));
        elements = reinterpret_cast<std::byte*>(kept->data());
        return kept;
      },
      [](const void* container) noexcept -> fabric::bytes {
        return std::as_bytes(std::span{*static_cast<const T*>(container)});
      },
      [](void* other) -> void* { return new T(std::move(*static_cast<T*>(other))); },
      [](void* container) noexcept { delete static_cast<T*>(container); }};

  static inline const bool is_registered = register_container(type);
};

/// Gives an attachment that many bytes to be received into: in the container that its tag names, if
/// this process knows that one.
std::span<std::byte> make_room(attachment& expected, std::size_t size);

}  // namespace odeon::detail
