#pragma once

#include <string>
#include <type_traits>

#include "odeon/actors/detail/caf/compose.hpp"

namespace odeon::detail {

template <class T>
bool declare_message(const char* name) noexcept {
  if constexpr (plain<T>)
    static_assert(
        !holds_pointer<T>(),
        "this type holds a pointer, which means nothing on another rank: hold the data "
        "itself or an odeon::global_ptr, or leave the pointer out of an inspect function");
  if constexpr (!std::is_default_constructible_v<T>) {
    refuse_type<T>();
  } else if constexpr (std::is_copy_constructible_v<T>) {
    // CAF's messages hold only what can be copied. The rest can still be a call's argument.
    return register_element(codec_for<T>, name);
  }
  return true;
}

/// Registers types that have an `ODEON_DETAIL_NAME_MESSAGE`.
template <class... Ts>
bool register_named_messages() noexcept {
  return (declare_message<Ts>(odeon_message_name(declaration<Ts>{})) && ...);
}

/// The name that it was declared with, or else its name in the source.
template <class T>
std::string stable_name_of() {
  if constexpr (declared<T>) {
    return odeon_message_name(declaration<T>{});
  } else {
    return type_name(typeid(T));
  }
}

}  // namespace odeon::detail

#define ODEON_DETAIL_JOIN_EXPANDED(a, b) a##b
#define ODEON_DETAIL_JOIN(a, b) ODEON_DETAIL_JOIN_EXPANDED(a, b)

// For a type in one of Odeon's public headers, which one source of its layer then passes to
// `register_named_messages`. `ODEON_MESSAGE` there would compile its codec into every user's file.
#define ODEON_DETAIL_NAME_MESSAGE(type, name)                                                     \
  [[maybe_unused]] constexpr const char* odeon_message_name(::odeon::detail::declaration<type>) { \
    return name;                                                                                  \
  }

/// Lets a type cross ranks, in calls and in CAF messages. Write it once, after the type, in the
/// type's namespace or the global one. The type is default-constructible, and either trivially
/// copyable or has CAF's `inspect`. The name identifies it on the wire, and must be unique.
#define ODEON_MESSAGE(type, name)                                                      \
  ODEON_DETAIL_NAME_MESSAGE(type, name)                                                \
  [[maybe_unused]] static const bool ODEON_DETAIL_JOIN(odeon_declared_, __COUNTER__) = \
      ::odeon::detail::declare_message<type>(name);
